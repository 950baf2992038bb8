"""Grants as a terminal shows them."""

from .client import Json
from .output import exact, local_time, safe


def grants_text(found: list[Json]) -> str:
    return "\n\n".join(map(_grant_text, found)) or "No grants."


def _grant_text(it: Json) -> str:
    end = f"Granted by {it['granted_by']} at {local_time(it['granted_at'])}."
    if it["revoked_at"]:
        end += f" Revoked by {it['revoked_by']} at {local_time(it['revoked_at'])}."
    head = safe(f"{it['id']}  {it['covers'].removesuffix(it['value']).rstrip()}")
    value = [f"    {exact(it['value'])}"] if it["value"] else []
    return "\n".join([head, *value, safe(end)])
