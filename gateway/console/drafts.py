"""What models are writing now, so that a page opened midway shows an answer from its start."""

from collections.abc import AsyncIterator

from aiohttp import web
from msgspec import Struct

from ...actors.event_bus import Draft
from ...core.turns.effects import TryFailed
from ...core.turns.rows import Turn
from ..site import SITE

MAX_TURNS = 256


class Writing(Struct):
    step: int
    pieces: list[str] = []
    # Why the last try failed, until the next one brings text.
    trouble: str = ""

    @property
    def text(self) -> str:
        return "".join(self.pieces)


class Drafts:
    def __init__(self) -> None:
        self._by_turn: dict[int, Writing] = {}

    def of(self, turn: Turn) -> Writing:
        """Give what the Turn's model has written so far. It is empty once that is journaled."""
        found = self._by_turn.get(turn.id)
        return found if found and found.step == turn.steps and turn.is_live else Writing(0)

    def add(self, draft: Draft) -> None:
        if draft.starts:
            self._begin(draft.turn, Writing(draft.turn.steps))
        if writing := self._by_turn.get(draft.turn.id):
            writing.pieces.append(draft.text)

    def fail(self, failed: TryFailed) -> None:
        self._begin(failed.turn, Writing(failed.turn.steps, trouble=failed.message))

    def _begin(self, turn: Turn, writing: Writing) -> None:
        self._by_turn.pop(turn.id, None)
        self._by_turn[turn.id] = writing
        if len(self._by_turn) > MAX_TURNS:
            del self._by_turn[next(iter(self._by_turn))]


DRAFTS = web.AppKey("drafts", Drafts)


async def keeping_drafts(app: web.Application) -> AsyncIterator[None]:
    drafts, event_bus = app[DRAFTS], app[SITE].event_bus
    with event_bus.listening(Draft, drafts.add), event_bus.listening(TryFailed, drafts.fail):
        yield
