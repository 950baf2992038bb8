"""When a watch looks, and what becomes of that which it found.

A look changes nothing outside, so it is not recorded before it starts, and a crash only repeats it.
What it found and the Sources that tell of it are one commit, so a change is told once.
"""

from collections.abc import Hashable

from msgspec import Struct

from ..alerts.rules import clear_alert, ensure_alert
from ..bots.pausing import why_paused
from ..erasure.retention import erase_if_old
from ..errors import Refusal
from ..kernel import ids
from ..kernel.record import Effect
from ..kernel.times import DAY_SECONDS
from ..kernel.world import Change, World
from ..lifecycle.rows import host_row
from ..sources.rows import Origin
from ..sources.rules import admit
from ..sources.tables import SOURCES
from ..turns.tables import TURNS
from .access import permission_to_look, reads_outsiders_text
from .facts import WatchFailed, WatchLooked
from .rows import SEEN_ENTRIES, WATCHES, Watched, entry_id, wording_of

FAILURES_BEFORE_ALERT = 3
# A watch that looks seldom tries again sooner, so that one hiccup does not cost a day's briefing.
RETRY_SECONDS = 600
# A look that finds no change is recorded only if the next is this far off. Any other watch simply
# looks at each start, which is then at most this early.
RECORDED_GAP_SECONDS = 6 * 3600
# Further new entries of a feed wait for the next look.
ENTRIES_AT_ONCE = 200
# The same time, worked out at two moments, can differ by rounding.
ROUNDING_SECONDS = 0.001


class LookOwed(Effect, frozen=True):
    """Asks for a look. It is returned with the Finding, so that a stale one can be dropped."""

    watch: Watched
    late: bool


class LookDropped(Effect, frozen=True):
    watch: int


class Unchanged(Struct, frozen=True):
    pass


class WatchSnapshot(Struct, frozen=True):
    """What is there now, its hash, and how it differs from the watch's last snapshot."""

    text: str
    digest: str
    difference: str


class Entries(Struct, frozen=True):
    """Every entry of a feed, oldest first: its text, under a hash of what identifies it."""

    texts: dict[str, str]


class LookFailed(Struct, frozen=True):
    cause: str


Finding = Unchanged | WatchSnapshot | Entries | LookFailed


def serve_watch(world: World, id: int) -> float | None:
    row = world.get(WATCHES, id)
    if row is None or world.draining:
        return None
    if row.state != "active":
        world.next_looks.pop(id, None)
        return None if row.plan.name else erase_if_old(world, row.plan.bot, id)
    if id in world.looks or why_paused(world, row.plan.bot):
        return None
    due, following = world.next_looks.get(id, row.due), next_look(row, world.now)
    # A time beyond the next one is left over from a clock that ran ahead.
    if world.now < due <= following + ROUNDING_SECONDS:
        return due
    late = id not in world.next_looks and row.due < host_row(world).started_at
    world.next_looks[id] = following
    if _last_is_waiting(world, row):
        return following
    if why := _why_forbidden(world, row):
        _fail(world, row, why)
        return world.next_looks[id]
    world.do(world.looks.setdefault(id, LookOwed(row, late)))
    return None


def next_look(row: Watched, now: float) -> float:
    return row.plan.timing.after(row.set_at, now) or now + DAY_SECONDS


def _last_is_waiting(world: World, row: Watched) -> bool:
    """While the bot is held, one later difference will do for many. A feed would lose entries."""
    source = world.get(SOURCES, row.made) if row.made and row.plan.kind != "feed" else None
    return source is not None and source.state == "pending" and source.wakes_now


def _why_forbidden(world: World, row: Watched) -> str:
    """A profile that has become stricter holds at once for what the bot set (rule 17)."""
    plan = row.plan
    if world.record(row.id).erased:
        return "the journal's record of what it looks at is damaged; set the watch again"
    if plan.name:
        return ""
    turn, target = world.need(TURNS, world.record(row.id).cause), wording_of(world, row.id).target
    try:
        permission = permission_to_look(world, turn, plan.kind, target)
    except Refusal as refusal:
        return str(refusal)
    if permission == "deny" or (permission == "ask" and not plan.approved):
        return "the bot's profile no longer allows this look; cancel the watch, or set it again"
    return ""


def drop_look(world: World, id: int) -> None:
    if world.looks.pop(id, None):
        world.do(LookDropped(id))
        world.touch(WATCHES, id)


def label_of(row: Watched) -> str:
    return row.plan.name or ids.public(WATCHES.prefix, row.id)


def alert_cause(row: Watched) -> str:
    return f"watch/{row.plan.bot}/{label_of(row)}"


def _fail(world: World, row: Watched, cause: str) -> None:
    due = next_look(row, world.now)
    if row.failures >= FAILURES_BEFORE_ALERT:
        return
    is_lasting = row.failures + 1 == FAILURES_BEFORE_ALERT
    due = world.next_looks[row.id] = due if is_lasting else min(due, world.now + RETRY_SECONDS)
    seq = world.emit(WatchFailed(row.id, due), cause)
    # A watch that has never worked is likely set wrongly, and whoever set it is still there.
    if is_lasting or not row.digest:
        looks = f"{FAILURES_BEFORE_ALERT} looks in a row" if row.digest else "its first look"
        text = (
            f"{row.plan.bot}'s watch {label_of(row)} has failed {looks}, so it sees no change."
            "\n\nIt keeps trying. `wakeful watches list` shows the"
            f" cause, and `wakeful watches cancel {ids.public(WATCHES.prefix, row.id)}` ends it."
        )
        ensure_alert(world, alert_cause(row), text, row.plan.bot, detail=seq)


class ListLooks(Change, frozen=True):
    """Asks again for the looks that were owed before anything listened."""

    def decide(self, world: World) -> None:
        for owed in world.looks.values():
            world.do(owed)


class RecordLook(Change, frozen=True):
    """The answer says whether all of the Finding was taken in, so that the same is no news."""

    is_retried = True

    owed: LookOwed
    finding: Finding

    def retry_key(self) -> Hashable:
        return RecordLook, self.owed.watch.id

    def decide(self, world: World) -> bool:
        id, finding = self.owed.watch.id, self.finding
        if world.looks.get(id) is not self.owed:
            return False
        del world.looks[id]
        world.touch(WATCHES, id)
        row = world.need(WATCHES, id)
        # A slow look is followed by a rest, and not at once by the looks that it overran.
        due = world.next_looks[id] = next_look(row, world.now)
        if isinstance(finding, LookFailed):
            _fail(world, row, finding.cause)
            return False
        clear_alert(world, alert_cause(row))
        if isinstance(finding, WatchSnapshot) and finding.digest != row.digest:
            sources = self._tell(world, row, [finding.difference])
            world.emit(WatchLooked(id, due, finding.digest, sources=sources), finding.text)
            return True
        texts = finding.texts if isinstance(finding, Entries) else {}
        new = [key for key in texts if not world.get(SEEN_ENTRIES, entry_id(row, key))]
        taken = tuple(new[:ENTRIES_AT_ONCE] if row.digest else new)
        if taken or (isinstance(finding, Entries) and not row.digest):
            sources = self._tell(world, row, [texts[key] for key in taken])
            world.emit(WatchLooked(id, due, "" if row.digest else "feed", taken, sources))
        elif row.failures or due - world.now >= RECORDED_GAP_SECONDS:
            world.emit(WatchLooked(id, due))
        return len(taken) == len(new)

    def _tell(self, world: World, row: Watched, changes: list[str]) -> tuple[int, ...]:
        """Admits a Source for each change, unless this look is the baseline."""
        if not row.digest:
            return ()
        plan, wording = row.plan, wording_of(world, row.id)
        profile = world.setup.home.profiles.get(plan.bot)
        is_outside = profile is None or reads_outsiders_text(profile, plan.kind)
        origin = Origin(
            bot=plan.bot,
            conversation=plan.conversation,
            kind="watch",
            author="external" if is_outside else "system",
            sender=f"watch:{label_of(row)}",
            topic=plan.name,
            trusted=plan.trusted and not is_outside,
            late=self.owed.late,
        )
        news = "A new entry in" if plan.kind == "feed" else "A change in"
        what = "page" if plan.kind == "url" else plan.kind
        head = f"This watch was set with the words: {wording.text}\n\n{news} the {what}"
        return tuple(
            admit(world, origin, f"{head} {wording.target}\n{change}", cause=row.id)
            for change in changes
        )
