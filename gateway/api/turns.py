"""Routes for Turns."""

from ...core.kernel.reader import Disk
from ...core.sources.known_bots import check_known
from ...core.turns.retrying import RepairTurn, TryTurnNow
from ...core.turns.stopping import StopTurn
from ...core.turns.tables import TURNS, turns_index
from ...core.turns.views import TurnView, show_turn
from ..site import Site
from .routing import Page, Paging, Routes, page

ROUTES = Routes()


@ROUTES.get("/v1/bots/{bot}/turns")
def list_turns(site: Site, reader: Disk, bot: str, query: Paging) -> Page[TurnView]:
    """List the Turns of the bot's Orchestrator."""
    check_known(reader, site.home, bot)
    return page(
        reader, [turns_index(bot)], query, lambda id: show_turn(reader, reader.need(TURNS, id))
    )


@ROUTES.get("/v1/turns/{id}")
def get_turn(reader: Disk, id: str) -> TurnView:
    """Show a Turn."""
    return show_turn(reader, reader.find(TURNS, id))


ROUTES.operation("/v1/turns/{id}/stop", StopTurn, form=True)
ROUTES.operation("/v1/turns/{id}/try-now", TryTurnNow, form=True)
ROUTES.operation(
    "/v1/turns/{id}/retry",
    RepairTurn,
    form=True,
    name="retry_turn",
    summary="Make ready again all the Sources that a Turn left in need of repair.",
    fixed={"repair": "retry"},
)
ROUTES.operation(
    "/v1/turns/{id}/dismiss",
    RepairTurn,
    form=True,
    name="dismiss_turn",
    summary="Set aside all the Sources that a Turn left in need of repair.",
    fixed={"repair": "dismiss"},
)
