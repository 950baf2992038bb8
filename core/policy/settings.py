"""The settings of a Policy rule."""

from typing import Annotated

from msgspec import Meta, field

from ..kernel.vocabulary import Kind, Wake
from ..schedules.timing import check_zone
from ..settings.section import Count, Name, Seconds, Section

DAY_MINUTES = 24 * 60
# Reports, Notices and a ticket's Sources belong to the Conversation that asked (rule 12).
ROUTABLE: tuple[Kind, ...] = "event", "schedule", "message", "watch"

# A single value in the YAML is a list of one.
Globs = Annotated[tuple[str, ...], Meta(min_length=1)]
FieldPath = Annotated[
    str, Meta(pattern=r"^[^.]+(\.[^.]+)*\Z", description="a dotted path, such as repository.name")
]
TimeOfDay = Annotated[
    str,
    Meta(pattern=r"^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)\Z", description="a time such as 18:30"),
]
KeyPart = Annotated[
    str,
    Meta(
        pattern=r"^(topic|sender|payload(\.[^.]+)+)\Z",
        description="`topic`, `sender`, or `payload.` and a dotted path",
    ),
]
Conversation = Annotated[str, Meta(min_length=1)]
MAX_CONVERSATION_BYTES = 200


def _minute_of(time: str) -> int:
    hours, _, minutes = time.partition(":")
    return int(hours) * 60 + int(minutes)


class Hours(Section, frozen=True):
    """From `start` until just before `end`, through midnight if that comes first."""

    start: TimeOfDay = field(name="from")
    end: TimeOfDay = field(name="to")
    timezone: str

    def __post_init__(self) -> None:
        check_zone(self.timezone)
        if (_minute_of(self.end) - _minute_of(self.start)) % DAY_MINUTES == 0:
            raise ValueError("`to` is the same time as `from`; for all day, remove `hours`")

    def has(self, minute: int) -> bool:
        start = _minute_of(self.start)
        return (minute - start) % DAY_MINUTES < (_minute_of(self.end) - start) % DAY_MINUTES


class Match(Section, frozen=True):
    """Every condition that is set must hold; in a list, any one value will do."""

    kind: Annotated[tuple[Kind, ...], Meta(min_length=1)] | None = None
    topic: Globs | None = None
    sender: Globs | None = None
    conversation: Globs | None = None
    status: Globs | None = None
    addressed: bool | None = None
    expects_reply: bool | None = None
    hours: Hours | None = None
    payload: dict[FieldPath, Globs] = {}


class After(Section, frozen=True):
    count: Count = 20
    seconds: Seconds = 600


class Rule(Section, frozen=True):
    name: Name
    wake: Wake
    match: Match = Match()
    after: After | None = None
    route: Conversation | None = None
    route_outsiders: bool = False
    coalesce: tuple[KeyPart, ...] = ()
    cooldown_seconds: Seconds | None = None

    def __post_init__(self) -> None:
        if self.after and self.wake != "digest":
            raise ValueError("`after` is for `wake: digest` only; remove it or change `wake`")
        if self.cooldown_seconds and self.wake != "now":
            raise ValueError(
                "`cooldown_seconds` is for `wake: now` only; remove it or change `wake`"
            )
        if self.coalesce and self.wake == "silent":
            raise ValueError("`coalesce` shapes a harvest, and silent Sources join none; remove it")
        if self.route_outsiders and not self.route:
            raise ValueError("`route_outsiders` needs a `route`; add one or remove it")
        if self.route:
            self._check_route(self.route)

    def _check_route(self, route: str) -> None:
        if not route.isprintable() or len(route.encode()) > MAX_CONVERSATION_BYTES:
            raise ValueError(f"`route` must be one line of at most {MAX_CONVERSATION_BYTES} bytes")
        if not self.match.kind or not set(self.match.kind) <= set(ROUTABLE):
            raise ValueError(
                f"`route` needs `match.kind` to name what it moves, from: {', '.join(ROUTABLE)}."
                " Other Sources stay in the Conversation that asked for them"
            )
