"""What a page is made from: one moment of the journal, the URL, and a form that was refused."""

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from msgspec import Struct

from ...core.bots.views import BotView
from ...core.errors import Refusal
from ...core.kernel.reader import Disk
from ...core.sources.files import Label
from ...core.turns.rows import Turn
from ...core.turns.tables import TURNS
from ..api.bots import bot_views
from ..api.sources import get_file_label
from ..site import Site
from .drafts import Drafts
from .forms import Form
from .responses import Links, query_string

_CURSOR = re.compile(r"[0-9]{1,18}")
# One slash and then no other, so that it cannot name another site.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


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

    def file_label(self, id: str) -> Label:
        return get_file_label(self.reader, id)

    @cached_property
    def bots(self) -> list[BotView]:
        return bot_views(self.site, self.reader, sorted(self.site.home.profiles))

    @cached_property
    def live_turns(self) -> list[Turn]:
        return self.reader.live_rows(TURNS)

    def bot(self, name: str) -> BotView:
        self.site.profile(name)
        return next(it for it in self.bots if it.name == name)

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
        return self.form.one(name) if self.was_refused(form_id) else otherwise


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
