"""A Turn, and the states that it moves through."""

from ..kernel.row import Row
from ..kernel.vocabulary import Hold, Role, TurnState
from ..prompt import Usage

TURN_MOVES: dict[TurnState, set[TurnState]] = {
    "running": {"held", "succeeded", "failed", "stopped"},
    "held": {"running", "held", "failed", "stopped"},
    "succeeded": set(),
    "failed": set(),
    "stopped": set(),
}


def transcript_of(bot: str, conversation: str, assignment: int = 0) -> str:
    return f"#{assignment}" if assignment else f"{bot}/{conversation}"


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
    # What it has reported since it last read a request, which decides its Notice (rule 15).
    completed_report: int = 0
    reported_outcome: bool = False
    reported_progress: bool = False
    reminded: bool = False
    # The model that a call was last sent to, until the call's outcome is recorded.
    asking: str = ""
    # Whether its last answer was rejected, and whether its last try at a summary failed.
    was_corrected: bool = False
    summary_failed: bool = False
    # The step's later calls that are already asked for, as each one's index and approval.
    approvals_ahead: tuple[tuple[int, int], ...] = ()
    # The Facts by which this step's calls asked to end the Turn.
    planned_endings: tuple[int, ...] = ()

    @property
    def is_live(self) -> bool:
        return self.ended_at is None

    @property
    def transcript(self) -> str:
        return transcript_of(self.bot, self.conversation, self.assignment)
