"""A Source, where it came from, and the states that it moves through."""

from msgspec import Struct

from ..kernel.row import Row
from ..kernel.vocabulary import Author, Kind, SourceState, Status, Wake

SOURCE_MOVES: dict[SourceState, set[SourceState]] = {
    "pending": {"observed", "needs_repair", "dismissed"},
    "observed": {"handled", "needs_repair"},
    "needs_repair": {"pending", "dismissed"},
    "handled": set(),
    "dismissed": set(),
}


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
    # False if an outsider's text is among its causes (rule 29, untrusted input).
    trusted: bool = True
    # The Turns since a person, a schedule or an outside event (rule 23, the bound on chains).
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
    def is_outside_news(self) -> bool:
        """Whether it follows from an outsider's text, and is no part of people's talk."""
        return not self.trusted and self.kind != "message"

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
    # The Conversation that Policy moved it to, or empty.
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
