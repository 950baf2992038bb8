"""Facts about what a model was shown, what it answered and what its calls gave."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ..assignments.rows import ASSIGNMENTS
from ..budgets.facts import add_spending
from ..kernel.readback import check_sums
from ..kernel.reader import Reader
from ..kernel.record import Fact, Place
from ..kernel.row import Stored
from ..kernel.state import State
from ..policy.rows import COOLDOWNS, Cooldown
from ..prompt import Usage
from ..sources.facts import move_sources
from ..sources.tables import MOVES_INDEX, SOURCES
from ..turns.facts import TurnFact
from ..turns.rows import Turn
from ..turns.tables import TURNS
from .rows import PROMPTS, cuts_index, transcript_index
from .unshown import Seen, clear_unshown, showings_index


def _enter(state: State, turn: Turn, seq: int, **changes: Any) -> None:
    state.link(transcript_index(turn.transcript), seq)
    state.write(TURNS, turn, replace(turn, **changes))


def _observe(state: State, turn: Turn, ids: Iterable[int], at: float, has_news: bool) -> None:
    taken, trusted, for_person = [], turn.trusted, turn.for_person
    for id in ids:
        source = state.need(SOURCES, id)
        trusted = trusted and source.origin.trusted
        if source.state != "pending":
            continue
        taken.append(id)
        for_person = for_person or (source.origin.is_person and source.wakes_now)
        if seconds := source.verdict.cooldown_seconds:
            state.put(COOLDOWNS, Cooldown(f"{turn.transcript}/{source.verdict.rule}", at + seconds))
    move_sources(state, taken, "observed", observed_at=at, turn=turn.id)
    observing = replace(
        turn,
        source_ids=(*turn.source_ids, *taken),
        trusted=trusted,
        for_person=for_person,
        has_news=has_news,
    )
    state.write(TURNS, turn, observing)


class Shown(Struct, frozen=True, array_like=True, gc=False):
    source: int
    # How much of its text is shown, if not all.
    cut_bytes: int = 0
    # The older Sources that it stands for.
    coalesced: tuple[int, ...] = ()


class HarvestShown(TurnFact, frozen=True, tag="harvest_shown"):
    shown: tuple[Shown, ...]
    left: int
    late: bool = False
    # The bot's, for the local time that the model is told.
    timezone: str = ""
    # Of those left, the outsiders' that were kept out of a Turn for an owner.
    kept_out: int = 0

    def apply(self, state: State, seq: int, at: float) -> None:
        turn = state.need(TURNS, self.turn)
        state.link(transcript_index(turn.transcript), seq)
        _observe(
            state, turn, [id for it in self.shown for id in (*it.coalesced, it.source)], at, True
        )


class MessagesShown(TurnFact, frozen=True, tag="messages_shown"):
    """What people saw in the Conversation since its last harvest, and no Turn of it had said."""

    messages: tuple[Seen, ...]

    def apply(self, state: State, seq: int, at: float) -> None:
        transcript = state.need(TURNS, self.turn).transcript
        state.link(transcript_index(transcript), seq)
        for seen in self.messages:
            state.link(showings_index(seen.message), seq)
        clear_unshown(state, transcript)


class SourcesRead(TurnFact, frozen=True, tag="sources_read"):
    """The bot read these on purpose, with a tool."""

    sources: tuple[int, ...]

    def apply(self, state: State, seq: int, at: float) -> None:
        state.link(MOVES_INDEX, seq)
        _observe(state, state.need(TURNS, self.turn), self.sources, at, False)


class TurnDistrusted(TurnFact, frozen=True, tag="turn_distrusted"):
    """A tool showed it text that follows from an outsider's (rule 29)."""

    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(TURNS, state.need(TURNS, self.turn), trusted=False)


class RequestsShown(TurnFact, frozen=True, tag="requests_shown"):
    requests: tuple[int, ...]
    timezone: str = ""

    def apply(self, state: State, seq: int, at: float) -> None:
        turn = state.need(TURNS, self.turn)
        assignment = state.need(ASSIGNMENTS, turn.assignment)
        state.update(ASSIGNMENTS, assignment, unread=())
        _enter(
            state,
            turn,
            seq,
            trusted=assignment.trusted,
            depth=assignment.depth,
            has_news=True,
            completed_report=0,
            reported_outcome=False,
            reported_progress=False,
            reminded=False,
        )


class Reminded(TurnFact, frozen=True, tag="reminded"):
    """Text: the reminder to report an outcome."""

    text_owner = "conversation"

    def apply(self, state: State, seq: int, at: float) -> None:
        _enter(state, state.need(TURNS, self.turn), seq, reminded=True)


class NotesShown(TurnFact, frozen=True, tag="notes_shown"):
    """Text: the bot's memory, as a fresh transcript is shown it."""

    text_owner = "conversation"

    def apply(self, state: State, seq: int, at: float) -> None:
        _enter(state, state.need(TURNS, self.turn), seq, asking="")


class ModelAsked(TurnFact, frozen=True, tag="model_asked"):
    """A call is about to be sent, so that it is counted even if its outcome is never recorded."""

    model: str

    def apply(self, state: State, seq: int, at: float) -> None:
        turn = state.need(TURNS, self.turn)
        state.write(TURNS, turn, replace(turn, asking=self.model))


class ModelUnreached(TurnFact, frozen=True, tag="model_unreached"):
    """The call failed before it cost anything."""

    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(TURNS, state.need(TURNS, self.turn), asking="")


class ModelCalled(TurnFact, frozen=True):
    """A call that cost something."""

    model: str
    usage: Usage
    money: float

    def spend(self, state: State, seq: int, at: float, turn: Turn, changed: Turn) -> None:
        """For a call whose outcome belongs to the transcript."""
        state.link(transcript_index(turn.transcript), seq)
        self.charge(state, at, turn, changed)

    def charge(self, state: State, at: float, turn: Turn, changed: Turn | None = None) -> None:
        """A call that has `changed` the Turn is progress, so its count of resumes starts again."""
        usage, money = turn.usage + self.usage, turn.money + self.money
        check_sums(usage)
        resumes = 0 if changed else turn.resumes
        charged = replace(changed or turn, usage=usage, money=money, asking="", resumes=resumes)
        state.write(TURNS, turn, charged)
        add_spending(state, turn.bot, at, self.usage, self.money)


class ModelFailed(ModelCalled, frozen=True, tag="model_failed"):
    """The call reached a model and gave the Turn nothing: it broke off, or was only a probe."""

    def apply(self, state: State, seq: int, at: float) -> None:
        self.charge(state, at, state.need(TURNS, self.turn))


class AnswerRejected(ModelCalled, frozen=True, tag="answer_rejected"):
    """Text: the correction, which the model is shown in place of its answer."""

    text_owner = "conversation"

    prompt: str

    def apply(self, state: State, seq: int, at: float) -> None:
        turn = state.need(TURNS, self.turn)
        corrected = replace(turn, steps=turn.steps + 1, was_corrected=True)
        self.spend(state, seq, at, turn, corrected)


class ModelAnswered(ModelCalled, frozen=True, tag="model_answered"):
    """Text: an Answer, as JSON."""

    text_owner = "conversation"

    prompt: str
    calls: int
    has_text: bool

    def apply(self, state: State, seq: int, at: float) -> None:
        turn = state.need(TURNS, self.turn)
        answered = replace(
            turn,
            steps=turn.steps + 1,
            answer=seq,
            calls=self.calls,
            calls_done=0,
            planned_endings=(),
            has_news=False,
            compacted=False,
            was_corrected=False,
            aside=seq if self.has_text else turn.aside,
        )
        self.spend(state, seq, at, turn, answered)


class Compacted(ModelCalled, frozen=True, tag="compacted"):
    """Text: the summary. After it the transcript has the `kept` records, and no other earlier."""

    text_owner = "conversation"

    kept: tuple[int, ...]

    def apply(self, state: State, seq: int, at: float) -> None:
        turn = state.need(TURNS, self.turn)
        compacted = replace(turn, compacted=True, summary_failed=False)
        self.spend(state, seq, at, turn, compacted)
        state.link(cuts_index(turn.transcript), seq)


class SummaryFailed(ModelCalled, frozen=True, tag="summary_failed"):
    """A call for a summary cost something and gave no whole one."""

    def apply(self, state: State, seq: int, at: float) -> None:
        turn = state.need(TURNS, self.turn)
        self.spend(state, seq, at, turn, replace(turn, summary_failed=True))


class HistorySetAside(TurnFact, frozen=True, tag="history_set_aside"):
    """The model would not take the transcript. After this it has only the `kept` records."""

    kept: tuple[int, ...]

    def apply(self, state: State, seq: int, at: float) -> None:
        transcript = state.need(TURNS, self.turn).transcript
        state.link(transcript_index(transcript), seq)
        state.link(cuts_index(transcript), seq)


class InputWithdrawn(TurnFact, frozen=True, tag="input_withdrawn"):
    """The model refused these records of the transcript, so later Turns leave their text out."""

    seqs: tuple[int, ...]

    def apply(self, state: State, seq: int, at: float) -> None:
        state.link(transcript_index(state.need(TURNS, self.turn).transcript), seq)


class TranscriptReset(Fact, frozen=True, tag="transcript_reset"):
    transcript: str
    by: str

    def apply(self, state: State, seq: int, at: float) -> None:
        state.link(transcript_index(self.transcript), seq)
        state.link(cuts_index(self.transcript), seq)
        clear_unshown(state, self.transcript)

    def place(self, reader: Reader) -> Place:
        bot, _, conversation = self.transcript.partition("/")
        return Place(bot, conversation)


class ToolStarted(TurnFact, frozen=True, tag="tool_started"):
    tool: str
    answer: int
    call: int
    approval: int

    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(TURNS, state.need(TURNS, self.turn), call_started=True)


class ToolFinished(TurnFact, frozen=True, tag="tool_finished"):
    """Text: the result, as JSON. `tool` is empty if the model named none that it has."""

    text_owner = "conversation"

    tool: str
    answer: int
    call: int
    # The images that came with the result.
    files: tuple[int, ...] = ()

    def apply(self, state: State, seq: int, at: float) -> None:
        turn = state.need(TURNS, self.turn)
        done = self.call + 1
        ahead = dict(turn.approvals_ahead)
        _enter(
            state,
            turn,
            seq,
            calls_done=done,
            call_started=False,
            approval=ahead.pop(done, 0),
            approvals_ahead=tuple(ahead.items()),
            resumes=0,
        )


class PromptStored(Fact, frozen=True, tag="prompt_stored"):
    """Text: a Prompt, as JSON."""

    text_owner = "host"

    digest: str

    def apply(self, state: State, seq: int, at: float) -> None:
        state.add(PROMPTS, Stored(self.digest, seq))
