"""Routes for bots, and for pausing and reloading."""

from collections import defaultdict

from msgspec import Struct

from ...core.bots.pausing import SetPause
from ...core.bots.views import BotView, show_bot
from ...core.errors import Mistake, Refusal
from ...core.kernel.reader import Disk
from ...core.people.rights import Rights
from ...core.turns.rows import Turn
from ...core.turns.tables import TURNS
from ..site import Site
from .conversations import ByName
from .routing import Page, Routes

ROUTES = Routes()


def bot_views(site: Site, reader: Disk, names: list[str]) -> list[BotView]:
    live: defaultdict[str, list[Turn]] = defaultdict(list)
    for turn in reader.live_rows(TURNS):
        live[turn.bot].append(turn)
    now = site.actors.now()
    return [show_bot(reader, name, site.home, live[name], now) for name in names]


@ROUTES.get("/v1/bots")
def list_bots(site: Site, reader: Disk, rights: Rights, query: ByName) -> Page[BotView]:
    """List the bots, by name."""
    names = sorted(it for it in site.home.profiles if it > query.after and rights.has_bot(it))
    items = bot_views(site, reader, names[: query.limit])
    return Page(items, items[-1].name if len(names) > query.limit else None)


@ROUTES.get("/v1/bots/{bot}")
def get_bot(site: Site, reader: Disk, bot: str) -> BotView:
    """Show how a bot stands."""
    return bot_views(site, reader, [bot])[0]


class Loaded(Struct, frozen=True):
    bots: int


@ROUTES.post("/v1/reload", form=True)
async def reload(site: Site) -> Loaded:
    """Read the home's files again. If they are bad, the last good settings stay."""
    try:
        await site.reload()
    except Mistake as mistake:
        raise Refusal("invalid", f"{mistake}\nThe last good settings stay in force.") from None
    return Loaded(len(site.home.profiles))


ROUTES.operation(
    "/v1/bots/{bot}/pause",
    SetPause,
    form=True,
    name="pause_bot",
    summary="Hold the bot's work. Sources are still admitted.",
    fixed={"paused": True},
)
ROUTES.operation(
    "/v1/bots/{bot}/resume",
    SetPause,
    form=True,
    name="resume_bot",
    summary="Let a paused bot go on.",
    fixed={"paused": False},
)
ROUTES.operation(
    "/v1/pause",
    SetPause,
    form=True,
    name="pause_host",
    summary="Hold every bot's work. Sources are still admitted.",
    fixed={"bot": "", "paused": True},
)
ROUTES.operation(
    "/v1/resume",
    SetPause,
    form=True,
    name="resume_host",
    summary="Let a paused Host go on.",
    fixed={"bot": "", "paused": False},
)
