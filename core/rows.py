"""The rows of the main job, and the states that they move through."""

from typing import TypeVar

from msgspec import Struct

from .prompt import Usage
from .table import Row
from .words import ApprovalState, Author, Hold, Kind, Role, SourceState, Status, TurnState, Wake

SOURCE_MOVES: dict[SourceState, set[SourceState]] = {
    "pending": {"observed", "needs_repair", "dismissed"},
    "observed": {"handled", "needs_repair"},
    "needs_repair": {"pending", "dismissed"},
    "handled": set(),
    "dismissed": set(),
}
TURN_MOVES: dict[TurnState, set[TurnState]] = {
    "running": {"held", "succeeded", "failed", "stopped"},
    "held": {"running", "held", "failed", "stopped"},
    "succeeded": set(),
    "failed": set(),
    "stopped": set(),
}
APPROVAL_MOVES: dict[ApprovalState, set[ApprovalState]] = {
    "pending": {"allowed", "denied", "expired", "cancelled"},
    "allowed": set(),
    "denied": set(),
    "expired": set(),
    "cancelled": set(),
}

S = TypeVar("S")


def move(moves: dict[S, set[S]], old: S, new: S) -> S:
    if new not in moves[old]:
        raise ValueError(f"there is no move from {old} to {new}")
    return new


def transcript_of(bot: str, conversation: str, assignment: int = 0) -> str:
    return f"#{assignment}" if assignment else f"{bot}/{conversation}"


class Origin(Struct, frozen=True, array_like=True, gc=False):
    """What the Host knows of where a Source came from (rule 2)."""

    bot: str
    conversation: str
    kind: Kind
    author: Author
    sender: str
    topic: str = ""
    status: Status = ""
    # False for group talk with no mention, and for the Notice of the Orchestrator's own stop.
    addressed: bool = True
    expects_reply: bool = False
    # Rule 29: no outsider's text is among its causes.
    trusted: bool = True
    # Rule 23: the Turns that led to it since a person, a schedule or an outside event.
    depth: int = 0
    late: bool = False
    # The Turn that made it.
    turn: int = 0
    assignment: int = 0
    assignment_turn: int = 0
    related_report: int = 0

    @property
    def is_person(self) -> bool:
        return self.kind == "message" and self.author == "human"

    @property
    def is_paired(self) -> bool:
        return self.kind == "notice" and self.status == "completed"


class Verdict(Struct, frozen=True, array_like=True, gc=False):
    """What Policy decided (rule 3)."""

    wake: Wake
    rule: str
    # A digest wakes at this many Sources (0: at no number), or at this age.
    count: int = 0
    seconds: float = 0
    # Another Conversation than its Origin's.
    route: str = ""
    # A hash; of the pending Sources that share it, a harvest shows the newest.
    coalesce: str = ""
    cooldown_seconds: float = 0


class Source(Row, frozen=True):
    id: int
    origin: Origin
    verdict: Verdict
    size_bytes: int
    files: tuple[int, ...]
    images: int
    admitted_at: float
    state: SourceState = "pending"
    observed_at: float | None = None
    handled_at: float | None = None
    # The last Turn that took it.
    turn: int = 0
    retried: bool = False

    @property
    def conversation(self) -> str:
        return self.verdict.route or self.origin.conversation

    @property
    def wakes_now(self) -> bool:
        return self.verdict.wake == "now" or (self.retried and not self.origin.is_paired)

    @property
    def is_silent(self) -> bool:
        return self.verdict.wake == "silent" and not self.retried

    @property
    def due(self) -> float:
        return self.admitted_at + self.verdict.seconds


class Turn(Row, frozen=True):
    id: int
    bot: str
    conversation: str
    # 0 for an Orchestrator's Turn.
    assignment: int
    role: Role
    number: int
    prompt: str
    trusted: bool
    depth: int
    woke_by: tuple[int, ...]
    late: bool
    started_at: float
    state: TurnState = "running"
    hold: Hold | None = None
    ended_at: float | None = None
    # The Fact whose text says why it is held, or why it did not succeed.
    reason: int = 0
    source_ids: tuple[int, ...] = ()
    for_person: bool = False
    steps: int = 0
    usage: Usage = Usage()
    money: float = 0
    resumes: int = 0
    # The last answer, and how far its calls have got.
    answer: int = 0
    calls: int = 0
    calls_done: int = 0
    call_started: bool = False
    approval: int = 0
    # Since that answer: whether it was shown a harvest or a request, and was compacted.
    has_news: bool = False
    compacted: bool = False
    # Whether it ends once this step's calls are done.
    closing: bool = False
    # The last answer that had text.
    aside: int = 0
    said: bool = False
    told_held: bool = False
    # Rule 15: its Reports since the last request that it read.
    completed_report: int = 0
    reported_outcome: bool = False
    reported_progress: bool = False
    reminded: bool = False
    # The model that a call was last sent to, until the call's outcome is recorded.
    asking: str = ""
    # Whether its last answer was rejected, and whether its last try at a summary failed.
    was_corrected: bool = False
    summary_failed: bool = False

    @property
    def is_live(self) -> bool:
        return self.ended_at is None

    @property
    def transcript(self) -> str:
        return transcript_of(self.bot, self.conversation, self.assignment)


class Assignment(Row, frozen=True):
    id: int
    bot: str
    conversation: str
    role: Role
    # Empty for the profile's.
    workspace: str
    created_at: float
    trusted: bool = True
    depth: int = 0
    turns: int = 0
    last_turn: int = 0
    in_turn: bool = False
    unread: tuple[int, ...] = ()
    stopped_by: str = ""


class Approval(Row, frozen=True):
    id: int
    turn: int
    bot: str
    conversation: str
    assignment: int
    tool: str
    asked_at: float
    expires_at: float
    state: ApprovalState = "pending"
    decided_by: str = ""
    decided_at: float | None = None
    # The Fact whose text is the reason given, and the message that announced it.
    reason: int = 0
    announcement: int = 0


class Bot(Row, frozen=True):
    id: str
    turns: int = 0
    paused: bool = False
    # The UTC day, counted from 1970, that `usage` and `money` are for.
    day: int = 0
    usage: Usage = Usage()
    money: float = 0
    # The day and the budget that were last said to be spent.
    told_spent: str = ""
    # The Conversations that were told that their chain of Turns is at its bound.
    told_chain: tuple[str, ...] = ()


class Day(Row, frozen=True):
    """A bot's use on a day before that of its row. The id is `BOT/DAY`."""

    id: str
    usage: Usage
    money: float


class Host(Row, frozen=True):
    id: str = "host"
    paused: bool = False
    stopped_cleanly: bool = True
    started_at: float = 0
    # The use of all bots together, as a Bot has its own.
    day: int = 0
    usage: Usage = Usage()
    money: float = 0


class SlotWish(Row, frozen=True):
    """A Conversation that was refused a slot. The id is its transcript's name."""

    id: str
    turn: int
    waiting: bool


class Cooldown(Row, frozen=True):
    """The id is `TRANSCRIPT/RULE`."""

    id: str
    until: float


class Stored(Row, frozen=True):
    """Where the prompt with this digest, or the answer to this key, is kept."""

    id: str
    seq: int
    input_digest: str = ""
