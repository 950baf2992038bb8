"""Routes for the home's disk, the journal's file, and which Host leads."""

from contextlib import suppress

from msgspec import Struct

from ...core.errors import Mistake, Refusal
from ...core.kernel.caller import Caller
from ...core.people.rules import RecordRequest
from ..site import Site
from ..upkeep.copying import Copied
from ..upkeep.room import Room
from .routing import Routes

ROUTES = Routes()


@ROUTES.get("/v1/disk", in_thread=True)
def get_disk(site: Site) -> Room:
    """Show the free room on the home's disk, and what takes the room in the home."""
    return site.room.read(site.home)


@ROUTES.post("/v1/journal/compact")
async def compact_journal(site: Site) -> Copied:
    """Rewrite the journal's file without free pages and erased text. It answers when it is done."""
    try:
        return await site.compactor.compact()
    except (Mistake, OSError) as mistake:
        raise Refusal("unavailable", f"the journal was not compacted: {mistake}") from None


class HandedOver(Struct, frozen=True):
    leader_url: str


@ROUTES.post("/v1/handover")
async def hand_over(site: Site, by: Caller, key: str) -> HandedOver:
    """Have a standby lead in place of the leader. It answers once that one leads."""
    if site.cluster is None:
        raise Refusal("conflict", "there is no standby, since the journal is not in PostgreSQL")
    # This Host can write nothing afterwards. Its full disk is a reason to hand over, not to refuse.
    with suppress(Refusal):
        await site.ingress.submit(RecordRequest("hand_over", by=by), key)
    return HandedOver(await site.cluster.hand_over())
