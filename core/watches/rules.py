"""Setting and cancelling watches, keeping those of the YAML in step with it, and forgetting."""

from itertools import takewhile

from msgspec import Struct, json
from msgspec.structs import replace

from ..alerts.rules import clear_alert
from ..approvals.facts import ApprovalSettled
from ..erasure.facts import TextErased
from ..erasure.forgetting import erase, erase_listed
from ..errors import Refusal
from ..kernel import ids
from ..kernel.operation import Operation
from ..kernel.record import Record
from ..kernel.vocabulary import HOST
from ..kernel.world import World
from ..proposals.asking import allowed_proposal, tell_outcome
from ..schedules.timing import Timing
from ..settings.setup import digest_of
from ..sources.facts import SourcesDismissed
from ..sources.tables import SOURCES
from ..turns.tables import TURNS
from .facts import WatchEnded, WatchSet
from .looks import alert_cause, drop_look
from .rows import (
    CHANGES_INDEX,
    WATCHES,
    Watched,
    WatchPlan,
    WatchState,
    Wording,
    snapshots_index,
    wording_of,
)
from .settings import Watch, WatchKind, target_of
from .views import WatchView, show_watch

TOOL = "set_watch"


class WantedWatch(Struct, frozen=True, omit_defaults=True):
    """A watch that a bot wants, as a person is shown it if it needs approval."""

    watch: WatchKind
    target: str
    text: str
    timezone: str
    cron: str = ""
    every_seconds: float = 0
    approval_covers: str = ""

    @property
    def timing(self) -> Timing:
        return Timing(self.timezone, self.cron, self.every_seconds)


def start(world: World, turn_id: int, wanted: WantedWatch, approved: bool) -> int:
    """Set the watch. Its cause is the Turn that asked, by which its looks are later judged."""
    turn = world.need(TURNS, turn_id)
    plan = WatchPlan(
        bot=turn.bot,
        conversation=turn.conversation,
        kind=wanted.watch,
        timing=wanted.timing,
        trusted=turn.trusted,
        approved=approved,
    )
    text = json.encode(Wording(wanted.target, wanted.text)).decode()
    return world.emit(WatchSet(plan, world.now), text, turn.id)


def start_if_allowed(world: World, record: Record, fact: ApprovalSettled) -> None:
    approval = allowed_proposal(world, fact, TOOL)
    if approval and world.record(approval.id).erased:
        tell_outcome(world, approval, "its text is damaged, so the watch is not set")
    elif approval:
        wanted = json.decode(world.text(approval.id), type=WantedWatch)
        id = start(world, approval.turn, wanted, approved=True)
        tell_outcome(world, approval, f"the watch is set, as {ids.public(WATCHES.prefix, id)}")


def _end(world: World, row: Watched, state: WatchState, by: str, cause: int = 0) -> None:
    world.emit(WatchEnded(row.id, state, by), cause=cause)
    drop_look(world, row.id)
    clear_alert(world, alert_cause(row))


class CancelWatch(Operation, frozen=True):
    """Cancel a watch. One from YAML stays cancelled until its entry is edited."""

    id: str

    def carry_out(self, world: World) -> WatchView:
        row = world.find(WATCHES, self.id)
        if row.state != "active":
            raise Refusal("conflict", f"{self.id} is already {row.state}")
        _end(world, row, "cancelled", self.by.name, self.by.turn)
        waiting = sorted(
            source.id
            for source in world.live(SOURCES)
            if (source.origin.kind, source.state) == ("watch", "pending")
            and world.record(source.id).cause == row.id
        )
        if waiting:
            world.emit(SourcesDismissed(tuple(waiting), self.by.name), cause=row.id)
        return show_watch(world, world.need(WATCHES, row.id))

    def remember(self, answer: object) -> str:
        # Its text must have no second copy.
        return ""

    def recall(self, world: World, kept: Record) -> WatchView:
        return replace(show_watch(world, world.find(WATCHES, self.id)), state="cancelled")


def follow_erasure(world: World, record: Record, fact: TextErased) -> None:
    """A watch whose own text is erased ends, and a forgotten change takes the snapshots with it."""
    erased = set(fact.seqs)
    for row in world.live(WATCHES):
        if row.id in erased and row.state == "active":
            _end(world, row, "cancelled", fact.by, record.seq)
        elif row.snapshot in erased:
            # A difference that is being worked out would quote the erased snapshot.
            drop_look(world, row.id)
    # Retention reaches each snapshot by that snapshot's own age.
    if fact.by == HOST or not erased:
        return
    last = max(erased)
    since = world.walk(CHANGES_INDEX, min(erased) - 1)
    changes = [seq for seq in takewhile(lambda it: it <= last, since) if seq in erased]
    for id in sorted({world.record(seq).cause for seq in changes}):
        row = world.need(WATCHES, id)
        # The newest go first, since the next difference would quote them.
        sharing = [it for it in (row, *world.live(WATCHES)) if it.memory == row.memory]
        erase(world, [world.record(it.snapshot) for it in sharing if it.snapshot], (), fact.by)
        erase_listed(world, row.plan.bot, row.plan.conversation, snapshots_index(row), fact.by)


def sync_with_profiles(world: World) -> None:
    profiles = world.setup.home.profiles
    named = {(row.plan.bot, row.plan.name): row for row in world.live(WATCHES) if row.plan.name}
    for bot, profile in profiles.items():
        for entry in profile.watches:
            _declare(world, bot, entry, profile.timezone, named.pop((bot, entry.name), None))
    for row in named.values():
        # A cancelled watch stays so while its bot's file is set aside.
        if row.state == "active" or row.plan.bot in profiles:
            _end(world, row, "removed", HOST)


def _declare(world: World, bot: str, entry: Watch, bots_zone: str, old: Watched | None) -> None:
    kind, target = target_of(entry)
    timing, digest = entry.timing(bots_zone), digest_of(json.encode(entry))
    plan = WatchPlan(bot, entry.conversation, kind, timing, entry.name, digest)
    follows, due = 0, world.now
    if old:
        # The bot's zone is no part of the entry, so a new one revives nothing.
        is_whole = old.plan == plan and not world.record(old.id).erased
        if is_whole or (old.plan.digest == digest and old.state != "active"):
            return
        was = old.state, old.plan.conversation, old.plan.kind, wording_of(world, old.id).target
        if old.digest and was == ("active", entry.conversation, kind, target):
            follows, due = old.id, timing.first(world.now) or world.now
        _end(world, old, "removed", HOST)
    world.emit(WatchSet(plan, due, follows), json.encode(Wording(target, entry.text)).decode())
