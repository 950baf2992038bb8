"""From an id that a person typed to its place in the API."""

from ..core.errors import Mistake
from .client import path

# For each prefix of an id, these are its collection in the API and its name in messages.
KINDS = {
    "src": ("sources", "a Source"),
    "turn": ("turns", "a Turn"),
    "asg": ("assignments", "an Assignment"),
    "apr": ("approvals", "an approval"),
    "grt": ("grants", "a grant"),
    "file": ("files", "a file"),
    "sch": ("schedules", "a schedule"),
    "wch": ("watches", "a watch"),
    "tkt": ("tickets", "a ticket"),
    "mr": ("merge-requests", "a merge request"),
    "dlg": ("delegations", "a Delegation"),
    "alr": ("alerts", "an Alert"),
    "tok": ("tokens", "a token"),
    "out": ("outbox", "an outbox entry"),
}


def is_id(word: str | None, kind: str) -> bool:
    prefix, _, digits = (word or "").partition("_")
    return prefix == kind and digits.isdigit()


def path_of(id: str, kinds: tuple[str, ...], *action: str) -> str:
    for kind in kinds:
        if is_id(id, kind):
            return path(KINDS[kind][0], id, *action)
    wanted = " or ".join(f"{KINDS[kind][1]} ({kind}_…)" for kind in kinds)
    raise Mistake(f"{id!r} is not the id of {wanted}")
