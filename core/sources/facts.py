"""Facts about Sources and their files."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from ..assignments.rows import reports_index
from ..bots.rows import BOTS, bot_row
from ..conversations.rows import messages_index
from ..kernel.reader import Reader
from ..kernel.record import Fact, Place, text_index
from ..kernel.row import move
from ..kernel.state import State
from ..kernel.vocabulary import SourceState
from ..turns.tables import TURNS
from .rows import SOURCE_MOVES, Origin, Source, Verdict
from .tables import MOVES_INDEX, SOURCES, originals_index


def move_sources(state: State, ids: Iterable[int], to: SourceState, **changes: Any) -> None:
    for id in ids:
        source = state.need(SOURCES, id)
        moved = replace(source, state=move(SOURCE_MOVES, source.state, to), **changes)
        state.write(SOURCES, source, moved)


class FileStored(Fact, frozen=True, tag="file_stored"):
    """Text: its name and its media type, as JSON. The next Fact has its bytes."""

    text_owner = "record"

    size_bytes: int
    is_image: bool

    def apply(self, state: State, seq: int, at: float) -> None:
        pass


class FileFilled(Fact, frozen=True, tag="file_filled"):
    """Text: the bytes, in Base64. They stand apart, so that naming a file does not read them."""

    text_owner = "record"

    def apply(self, state: State, seq: int, at: float) -> None:
        pass


class SourceAdmitted(Fact, frozen=True, tag="source_admitted"):
    """Text: what the Source says."""

    text_owner = "conversation"

    origin: Origin
    verdict: Verdict
    size_bytes: int
    files: tuple[int, ...]
    images: int = 0

    def source(self, seq: int, at: float) -> Source:
        return Source(seq, self.origin, self.verdict, self.size_bytes, self.files, self.images, at)

    def apply(self, state: State, seq: int, at: float) -> None:
        source, origin = self.source(seq, at), self.origin
        state.add(SOURCES, source)
        if origin.kind == "message":
            state.link(messages_index(origin.bot, source.conversation), seq)
        if origin.assignment:
            state.link(reports_index(origin.assignment), seq)
        if origin.kind == "report":
            turn = state.need(TURNS, origin.turn)
            is_outcome = origin.status != "progress" or origin.expects_reply
            state.update(
                TURNS,
                turn,
                completed_report=seq if origin.status == "completed" else turn.completed_report,
                reported_outcome=turn.reported_outcome or is_outcome,
                reported_progress=turn.reported_progress or not is_outcome,
                closing=turn.closing or origin.expects_reply,
            )

    def place(self, reader: Reader) -> Place:
        return Place(self.origin.bot, self.verdict.route or self.origin.conversation)

    def text_indexes(self, reader: Reader) -> tuple[str, ...]:
        origin, route = self.origin, self.verdict.route
        if not origin.assignment:
            return (originals_index(origin.bot, route or origin.conversation),)
        # A Report that Policy routes elsewhere still belongs where its Assignment works.
        own = text_index(origin.bot, origin.conversation)
        if not route or route == origin.conversation:
            return (own,)
        return tuple(sorted((own, text_index(origin.bot, route))))


class SourcesRetried(Fact, frozen=True, tag="sources_retried"):
    sources: tuple[int, ...]
    by: str

    def apply(self, state: State, seq: int, at: float) -> None:
        state.link(MOVES_INDEX, seq)
        move_sources(state, self.sources, "pending", retried=True)


class SourcesDismissed(Fact, frozen=True, tag="sources_dismissed"):
    sources: tuple[int, ...]
    by: str

    def apply(self, state: State, seq: int, at: float) -> None:
        state.link(MOVES_INDEX, seq)
        move_sources(state, self.sources, "dismissed")


class ChainStopped(Fact, frozen=True, tag="chain_stopped"):
    """These Sources would have taken a chain of Turns past its bound."""

    bot: str
    conversation: str
    sources: tuple[int, ...]

    def apply(self, state: State, seq: int, at: float) -> None:
        state.link(MOVES_INDEX, seq)
        move_sources(state, self.sources, "needs_repair")
        bot = bot_row(state, self.bot)
        if self.conversation not in bot.told_chain:
            state.update(BOTS, bot, told_chain=(*bot.told_chain, self.conversation))

    def place(self, reader: Reader) -> Place:
        return Place(self.bot, self.conversation)
