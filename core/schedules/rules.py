"""Rule 22: firing schedules, cancelling them, and keeping those of the YAML in step with it."""

from msgspec import json
from msgspec.structs import replace

from ..bots.pausing import why_paused
from ..clock.reading import reprieved
from ..conversations.facts import MessageSent
from ..erasure.facts import TextErased
from ..erasure.retention import erase_if_old
from ..errors import Refusal
from ..kernel import ids
from ..kernel.operation import Operation
from ..kernel.reader import Reader
from ..kernel.record import Record
from ..kernel.vocabulary import HOST, Author
from ..kernel.world import World
from ..lifecycle.rows import host_row
from ..settings.setup import digest_of
from ..sources.facts import SourcesDismissed
from ..sources.rows import Origin, Source
from ..sources.rules import admit
from ..sources.tables import SOURCES, sources_index
from ..turns import endings
from ..turns.tables import TURNS
from .facts import ScheduleEnded, ScheduleFired, ScheduleSet, ScheduleSkipped
from .replanning import replan
from .rows import PACES, SCHEDULE_NAMES, SCHEDULES, Scheduled, SchedulePlan, texts_index
from .settings import Schedule
from .timing import local_words
from .views import ScheduleView, show_schedule

# After a pause, or a machine's sleep, a schedule is late although the Host was never down.
LATE_SECONDS = 60


def serve_schedule(world: World, id: int) -> float | None:
    row = world.get(SCHEDULES, id)
    if row is None or world.draining:
        return None
    if row.due is None:
        return None if row.plan.name else erase_if_old(world, row.plan.bot, id)
    if why_paused(world, row.plan.bot):
        return None
    # One that fires only once would be spent by a wrong date, so it waits for that to be put right.
    due = row.due if row.plan.timing.repeats else reprieved(world, id, row.due)
    if world.now < (due := max(due, _paced_until(world, row.plan))):
        return due
    following = row.plan.timing.after(row.due, world.now)
    if following is not None and not _was_missed(world, row.due) and _last_is_waiting(world, row):
        world.emit(ScheduleSkipped(id, following), cause=id)
    else:
        world.emit(ScheduleFired(id, _fire(world, row, row.due), following), cause=id)
    return following


def _paced_until(world: World, plan: SchedulePlan) -> float:
    """When a paced schedule may next fire. Pacing stops a bot from keeping itself awake."""
    pace = world.get(PACES, plan.bot) if plan.paced else None
    # Those that have waited for the same moment fire together. A later time was a wrong clock's.
    if pace is None or pace.fired_at >= world.now:
        return 0
    return pace.fired_at + world.profile(plan.bot).limits.schedule_seconds


def _was_missed(world: World, due: float) -> bool:
    """Whether it fell due while the Host was down. Such a firing is never skipped."""
    return due < host_row(world).started_at


def _last_is_waiting(world: World, row: Scheduled) -> bool:
    source = world.get(SOURCES, row.made) if row.made else None
    if source is None or source.is_silent:
        return False
    if source.state == "observed":
        return world.need(TURNS, source.turn).state == "held"
    # A digest is meant to gather copies, until it is due.
    return source.state == "pending" and source.due <= world.now


def _fire(world: World, row: Scheduled, due: float) -> int:
    plan, text = row.plan, world.text(row.id)
    late = world.now - due > LATE_SECONDS or _was_missed(world, due)
    if plan.plain:
        if late:
            text += f"\n\n(Late: this was due {local_words(due, plan.timing.timezone)}.)"
        return world.emit(MessageSent(plan.bot, plan.conversation, "bot"), text, row.id)
    author: Author = "system" if plan.name else "bot"
    origin = Origin(
        bot=plan.bot,
        conversation=plan.conversation,
        kind="schedule",
        author=author,
        sender=_sender(row),
        topic=plan.name,
        trusted=plan.trusted,
        late=late,
    )
    return admit(world, origin, text, cause=row.id)


def cancel(world: World, row: Scheduled, by: str, cause: int = 0) -> None:
    """Cancel the schedule, and dismiss its firings unless the bot has begun on them."""
    waiting = _waiting_firings(world, row)
    if row.state != "active" and not (row.state == "done" and waiting):
        raise Refusal("conflict", f"{ids.public(SCHEDULES.prefix, row.id)} is already {row.state}")
    ended = world.emit(ScheduleEnded(row.id, "cancelled", by), cause=cause or row.id)
    for turn in sorted({it.turn for it in waiting if it.state == "observed"}):
        endings.stop(world, world.need(TURNS, turn), by)
    # The end of a firing's Turn has already dismissed those that failed before it.
    if left := tuple(it.id for it in waiting if world.need(SOURCES, it.id).state != "dismissed"):
        world.emit(SourcesDismissed(left, by), cause=ended)


def _waiting_firings(world: World, row: Scheduled) -> list[Source]:
    sender = _sender(row)

    def is_firing(source: Source) -> bool:
        origin = source.origin
        return (origin.kind, origin.bot, origin.sender) == ("schedule", row.plan.bot, sender)

    def has_not_begun(source: Source) -> bool:
        if source.state != "observed":
            return True
        turn = world.need(TURNS, source.turn)
        has_no_other = all(is_firing(world.need(SOURCES, id)) for id in turn.woke_by)
        return turn.state == "held" and not (turn.steps or turn.for_person) and has_no_other

    failed = world.scan(sources_index(row.plan.bot, "needs_repair"), newest_first=True)
    sources = [*world.live(SOURCES), *(world.need(SOURCES, id) for id in failed)]
    return sorted(
        (it for it in sources if is_firing(it) and has_not_begun(it)), key=lambda it: it.id
    )


def _sender(row: Scheduled) -> str:
    return f"schedule:{row.plan.name or ids.public(SCHEDULES.prefix, row.id)}"


class CancelSchedule(Operation, frozen=True):
    """Cancel a schedule. One from YAML stays cancelled until its entry is edited."""

    id: str

    def carry_out(self, world: World) -> ScheduleView:
        cancel(world, world.find(SCHEDULES, self.id), self.by.name, cause=self.by.turn)
        return show_schedule(world, world.find(SCHEDULES, self.id))

    def remember(self, answer: object) -> str:
        # Only its state can change from now on, and its text must have no second copy.
        return ""

    def recall(self, world: World, kept: Record) -> ScheduleView:
        return replace(show_schedule(world, world.find(SCHEDULES, self.id)), state="cancelled")


def cancel_erased(world: World, record: Record, fact: TextErased) -> None:
    erased = set(fact.seqs)
    for row in world.live(SCHEDULES):
        if row.id in erased and row.state == "active":
            cancel(world, row, fact.by, record.seq)


def sync_with_profiles(world: World) -> None:
    stale = {(row.plan.bot, row.plan.name): row for row in world.live(SCHEDULES) if row.plan.name}
    for bot, profile in world.setup.home.profiles.items():
        for entry in profile.schedules:
            stale.pop((bot, entry.name), None)
            _declare(world, bot, entry, profile.timezone)
    for row in stale.values():
        # A bot's file may only have been set aside, which must not undo a cancellation.
        if row.state != "cancelled" or row.plan.bot in world.setup.home.profiles:
            world.emit(ScheduleEnded(row.id, "removed", HOST), cause=row.id)
    replan(world)


def _declare(world: World, bot: str, entry: Schedule, bots_zone: str) -> None:
    timing, digest = entry.timing(bots_zone), digest_of(json.encode(entry))
    plan = SchedulePlan(
        bot=bot,
        conversation=entry.conversation,
        timing=timing,
        plain=entry.plain,
        name=entry.name,
        digest=digest,
    )
    named = world.get(SCHEDULE_NAMES, f"{bot}/{entry.name}")
    if named is None:
        world.emit(ScheduleSet(plan, timing.first(world.now)), entry.text)
        return
    old = world.need(SCHEDULES, named.seq)
    if old.state != "removed":
        # The bot's zone is no part of the entry, so a new one revives nothing.
        if old.plan == plan or (old.plan.digest == digest and old.state != "active"):
            return
        world.emit(ScheduleEnded(old.id, "removed", HOST), cause=old.id)
    due = timing.first(world.now)
    if old.state == "active" and old.plan.timing == timing:
        due = old.due
    elif not timing.repeats and timing.at <= world.now and old.fired_at is not None:
        due = None
    world.emit(ScheduleSet(plan, due, old.fired_at, old.made), entry.text)


def text_seqs(reader: Reader, bot: str, conversation: str) -> list[int]:
    """The records of the schedules that the bot set here. Erasing one cancels the schedule."""
    return list(reader.walk(texts_index(bot, conversation)))
