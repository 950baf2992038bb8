"""What a page is made from: one moment of the journal, the URL, and a form that was refused."""

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ...core.bots.rows import bot_row
from ...core.bots.views import BotView
from ...core.errors import Refusal
from ...core.kernel import ids
from ...core.kernel.reader import Disk
from ...core.kernel.times import moment
from ...core.lifecycle.rows import host_row
from ...core.people.reads import shown
from ...core.people.rights import Rights
from ...core.sources.files import Label
from ...core.sources.known_bots import check_known
from ...core.turns.retrying import left_broken
from ...core.turns.rows import Turn
from ...core.turns.tables import TURNS
from ..api.bots import bot_views
from ..api.sources import get_file_label
from ..site import Site
from .drafts import Drafts
from .forms import ACTIONS, Form
from .limits import Limit, nearest_limit
from .responses import Links, query_string

_CURSOR = re.compile(r"[0-9]{1,18}")
# One slash and then no other, so that it cannot name another site.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
_PROBLEMS = {
    "stale": "This changed while you were working, so nothing was saved. The page now shows the"
    " newer value, and what you typed is kept.",
    "key_reused": "This form was already sent, with other contents. Send it again to do this too.",
}


class IdPage(Struct, frozen=True):
    """A page of ids, newest first, and the cursor of the next one (0 if there is none)."""

    ids: list[int]
    older: int


@dataclass
class PageContext:
    site: Site
    reader: Disk
    drafts: Drafts
    links: Links
    path: str
    query: dict[str, str]
    proof: str
    form: Form
    refusal: Refusal | None
    rights: Rights
    # The answer to a form, if it holds a secret that is shown this once.
    answer: object = None

    def may(self, action: str) -> bool:
        """Whether to offer a form."""
        return action not in ACTIONS or ACTIONS[action].is_open_to(self.rights)

    def file_label(self, id: str) -> Label:
        return get_file_label(self.reader, id)

    @cached_property
    def bots(self) -> list[BotView]:
        views = bot_views(self.site, self.reader, sorted(self.site.home.profiles))
        return [it for view in views if (it := shown(self.rights, self._as_now(view)))]

    @cached_property
    def live_turns(self) -> list[Turn]:
        return self.reader.live_rows(TURNS)

    def bot(self, name: str) -> BotView:
        """How a bot stands. One whose profile is gone is held, and its history can be read."""
        check_known(self.reader, self.site.home, name)
        if not self.is_gone(name):
            return next(it for it in self.bots if it.name == name)
        return BotView(
            name=name,
            state="held",
            reason=f"`bots/{name}.yaml` is gone. Put it back and reload, and its work goes on.",
            turns=bot_row(self.reader, name).turns,
            running_assignments=0,
            tokens_today=0,
            tokens_per_day=0,
            money_today=0,
            money_per_day=None,
        )

    def is_gone(self, bot: str) -> bool:
        return bot not in self.site.home.profiles

    def is_paused(self, bot: str) -> bool:
        return bot_row(self.reader, bot).paused or host_row(self.reader).paused

    def limit(self, bot: str) -> Limit:
        return nearest_limit(self.reader, self.site.home, bot, self.now.timestamp())

    @cached_property
    def now(self) -> datetime:
        return moment(self.site.actors.now())

    @cached_property
    def stuck_turns(self) -> list[Turn]:
        """List the Turns held for their provider, without those that are streaming an answer."""
        held = (it for it in self.live_turns if it.hold == "provider")
        return [it for it in held if not self.drafts.of(it).pieces]

    def _as_now(self, bot: BotView) -> BotView:
        held = (it for it in self.live_turns if it.bot == bot.name and it.hold == "provider")
        if bot.state != "held" or self.limit(bot.name).is_spent or not any(held):
            return bot
        is_stuck = any(it.bot == bot.name for it in self.stuck_turns)
        return bot if is_stuck else replace(bot, state="running", reason=None)

    def turn(self, id: str) -> Turn:
        return self.reader.find(TURNS, id)

    def woke(self, source_id: str, turn_id: str) -> bool:
        """Whether the Source woke that Turn, and did not just ride along."""
        return ids.parse(ids.SOURCE, source_id) in self.turn(turn_id).woke_by

    def needs_repair(self, turn_id: str) -> bool:
        return bool(left_broken(self.reader, self.turn(turn_id)))

    def here(self, **changes: object) -> str:
        return self.links.root + self.address(**changes)

    def address(self, **changes: object) -> str:
        """Give this page's path and query, without the browser's own path."""
        return self.path + query_string({**self.query, **changes})

    @property
    def back(self) -> str:
        """The page that the person came from, if its link said so."""
        given = self.query.get("back", "")
        return self.links.root + given if _OWN_PATH.fullmatch(given) else ""

    def is_unfolded(self, id: str) -> bool:
        return id in self.query.get("open", "").split(",")

    def cursor(self, name: str) -> int:
        given = self.query.get(name) or "0"
        if not _CURSOR.fullmatch(given):
            raise Refusal("invalid", f"In this address, `{name}` must be a number.")
        return int(given)

    def window(self, indexes: list[str], size: int, cursor: str = "before") -> IdPage:
        ids = self.reader.scan_all(indexes, self.cursor(cursor), size + 1, newest_first=True)
        return IdPage(ids[:size], ids[size - 1] if len(ids) > size else 0)

    def form_id(self, *parts: str) -> str:
        return "-".join(filter(None, parts))

    def was_refused(self, form_id: str) -> bool:
        return self.refusal is not None and self.form.one("_form") == form_id

    def key_for(self, form_id: str) -> str:
        """Give a form a new idempotency key, unless its last try may yet be recorded."""
        is_open = self.refusal is not None and self.refusal.code == "unavailable"
        return (is_open and self.typed(form_id, "_key")) or secrets.token_hex(12)

    def typed(self, form_id: str, name: str, otherwise: str = "") -> str:
        """What a refused form held. A field that was left alone follows the newer value."""
        if not self.was_refused(form_id):
            return otherwise
        typed, was = self.form.one(name), f"_was_{name}"
        return otherwise if was in self.form.fields and typed == self.form.one(was) else typed

    def ticked(self, form_id: str, name: str, now: list[str]) -> set[str]:
        """The boxes to tick: those of `now`, with what a refused form added and took away."""
        if not self.was_refused(form_id):
            return set(now)
        ticked, seen = set(self.form.all(name)), set(self.form.all(f"expected_{name}"))
        return (set(now) | (ticked - seen)) - (seen - ticked)

    @property
    def problem(self) -> str:
        """Why the form was refused, in words for a page."""
        assert self.refusal
        return _PROBLEMS.get(self.refusal.code, str(self.refusal))


class Screen:
    """A template, and what it shows."""

    def __init__(self, template: str, /, **values: object) -> None:
        self.template = template
        self.values = values


Show = Callable[..., Screen]
S = TypeVar("S", bound=Show)


class Pages:
    """The pages of one module."""

    def __init__(self) -> None:
        self.by_path: dict[str, Show] = {}

    def at(self, path: str) -> Callable[[S], S]:
        """Declare a page. Its function takes a PageContext and the path's names, in a thread."""

        def add(show: S) -> S:
            self.by_path[path] = show
            return show

        return add
