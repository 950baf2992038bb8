"""Routes for bots, and for pausing and reloading."""

from collections import defaultdict

from msgspec import Struct

from ...core.bots.pausing import SetPause
from ...core.bots.views import BotView, show_bot
from ...core.errors import Mistake, Refusal
from ...core.kernel.reader import Disk
from ...core.kernel.vocabulary import OWNER
from ...core.turns.rows import Turn
from ...core.turns.tables import TURNS
from ..site import Site
from .conversations import ByName
from .routing import Page, get, post


def bot_views(site: Site, reader: Disk, names: list[str]) -> list[BotView]:
    live: defaultdict[str, list[Turn]] = defaultdict(list)
    for turn in reader.live_rows(TURNS):
        live[turn.bot].append(turn)
    now = site.actors.now()
    return [show_bot(reader, name, site.home, live[name], now) for name in names]


@get("/v1/bots")
def list_bots(site: Site, reader: Disk, query: ByName) -> Page[BotView]:
    """List the bots, by name."""
    names = sorted(name for name in site.home.profiles if name > query.after)
    items = bot_views(site, reader, names[: query.limit])
    return Page(items, items[-1].name if len(names) > query.limit else None)


@get("/v1/bots/{bot}")
def get_bot(site: Site, reader: Disk, bot: str) -> BotView:
    """Show how a bot stands."""
    return bot_views(site, reader, [bot])[0]


@post("/v1/bots/{bot}/pause")
def pause_bot(bot: str) -> SetPause:
    """Hold the bot's work. Sources are still admitted."""
    return SetPause(bot, True, OWNER)


@post("/v1/bots/{bot}/resume")
def resume_bot(bot: str) -> SetPause:
    """Let a paused bot go on."""
    return SetPause(bot, False, OWNER)


@post("/v1/pause")
def pause_host() -> SetPause:
    """Hold every bot's work. Sources are still admitted."""
    return SetPause("", True, OWNER)


@post("/v1/resume")
def resume_host() -> SetPause:
    """Let a paused Host go on."""
    return SetPause("", False, OWNER)


class Loaded(Struct, frozen=True):
    bots: int


@post("/v1/reload")
async def reload(site: Site) -> Loaded:
    """Read the home's files again. If they are bad, the last good settings stay."""
    try:
        await site.reload()
    except Mistake as mistake:
        raise Refusal("invalid", f"{mistake}\nThe last good settings stay in force.") from None
    return Loaded(len(site.home.profiles))
