"""Facts about Sources and messages."""

from collections.abc import Iterable
from typing import Any

from ..record import Fact
from ..rows import SOURCE_MOVES, Origin, Source, Verdict, move
from ..state import State
from ..tables import (
    APPROVALS,
    BOTS,
    MOVES_INDEX,
    SOURCES,
    TURNS,
    bot_row,
    messages_index,
    reports_index,
)
from ..words import Author, SourceState


def move_sources(state: State, ids: Iterable[int], to: SourceState, **changes: Any) -> None:
    for id in ids:
        source = state.need(SOURCES, id)
        state.update(SOURCES, source, state=move(SOURCE_MOVES, source.state, to), **changes)


class FileStored(Fact, frozen=True, tag="file_stored"):
    """Text: its name and its media type, as JSON. The next Fact has its bytes."""

    size_bytes: int
    is_image: bool

    def apply(self, state: State, seq: int, at: float) -> None:
        pass


class FileFilled(Fact, frozen=True, tag="file_filled"):
    """Text: the bytes, in Base64. They stand apart, so that naming a file does not read them."""

    def apply(self, state: State, seq: int, at: float) -> None:
        pass


class SourceAdmitted(Fact, frozen=True, tag="source_admitted"):
    """Text: the Source's."""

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


class MessageSent(Fact, frozen=True, tag="message_sent"):
    """Text: the message. `closing` marks a Turn's reply; `approval` one that announces it."""

    bot: str
    conversation: str
    author: Author
    turn: int = 0
    closing: bool = False
    approval: int = 0
    files: tuple[int, ...] = ()

    def apply(self, state: State, seq: int, at: float) -> None:
        state.link(messages_index(self.bot, self.conversation), seq)
        if self.approval:
            state.update(APPROVALS, state.need(APPROVALS, self.approval), announcement=seq)
        if self.turn and self.author == "bot" and not self.closing:
            turn = state.need(TURNS, self.turn)
            if turn.conversation == self.conversation:
                state.update(TURNS, turn, said=True)
