"""Rules 1 to 5: admitting Sources, and repairing them."""

from functools import lru_cache
from itertools import islice
from typing import Literal

from msgspec import Struct, json
from msgspec.structs import replace

from ..errors import Refusal
from ..kernel.caller import Caller
from ..kernel.operation import Operation
from ..kernel.record import Record
from ..kernel.vocabulary import DM
from ..kernel.world import World
from ..policy.rows import COOLDOWNS
from ..policy.rules import classify
from ..policy.settings import Rule
from ..settings.setup import digest_of
from ..turns.rows import transcript_of
from .facts import SourceAdmitted, SourcesDismissed, SourcesRetried
from .files import RECORDS_PER_FILE, File, base64_of, store_files
from .known_bots import check_known
from .rows import Origin, Verdict
from .tables import SOURCES, sources_index
from .views import SourceView, show_source, source_view

MAX_NAME_BYTES = 200
# One request dismisses this many pending Sources, so that a full backlog stalls no one.
DISMISSED_AT_ONCE = 1000
Repair = Literal["retry", "dismiss"]


def admit(
    world: World,
    origin: Origin,
    text: str,
    files: tuple[File, ...] = (),
    verdict: Verdict | None = None,
    cause: int = 0,
    encoded: tuple[str, ...] = (),
) -> int:
    """Admit a Source. One that the Host's own change makes has no verdict yet, and gets it here."""
    if verdict is None:
        profile = world.setup.home.profiles.get(origin.bot)
        verdict = classify(profile.policy if profile else (), origin, text, files, world.now)
    if verdict.cooldown_seconds:
        verdict = cooled(world, origin, verdict)
    cause = cause or origin.turn
    stored: tuple[int, ...] = ()
    images = 0
    if files:
        stored, images = (
            store_files(world, files, cause, encoded),
            sum(file.is_image for file in files),
        )
    admitted = SourceAdmitted(origin, verdict, len(text.encode()), stored, images)
    return world.emit(admitted, text, cause)


def cooled(world: World, origin: Origin, verdict: Verdict) -> Verdict:
    """While its rule cools down, a Source waits for the end of that, as a digest does."""
    transcript = transcript_of(origin.bot, verdict.route or origin.conversation)
    cooldown = world.get(COOLDOWNS, f"{transcript}/{verdict.rule}")
    if cooldown is None or cooldown.until <= world.now:
        return verdict
    # The bound matters only after the clock has gone back.
    seconds = max(min(cooldown.until - world.now, verdict.cooldown_seconds), verdict.seconds)
    return replace(verdict, wake="digest", count=0, seconds=seconds)


def check_name(what: str, name: str) -> None:
    if not name.isprintable() or len(name.encode()) > MAX_NAME_BYTES:
        raise Refusal("invalid", f"{what} must be one line of at most {MAX_NAME_BYTES} bytes")


@lru_cache(1024)
def _check_names(conversation: str, sender: str, topic: str) -> None:
    check_name("a Conversation's name", conversation)
    check_name("a sender", sender)
    check_name("a topic", topic)


class Admit(Operation, frozen=True):
    """A Source from outside. Policy adds the verdict on its way to the Inbox."""

    origin: Origin
    text: str
    files: tuple[File, ...] = ()
    verdict: Verdict | None = None
    # What `prepared` has worked out ahead.
    digest: str = ""
    encoded: tuple[str, ...] = ()

    @classmethod
    def message(cls, bot: str, text: str, files: tuple[File, ...] = (), *, by: Caller) -> "Admit":
        """A message from the caller, in their own Conversation."""
        origin = Origin(bot, by.own_conversation, "message", "human", by.name, trusted=by.trusted)
        return cls(origin, text, files, by=by)

    @classmethod
    def event(cls, bot: str, topic: str, text: str, *, by: Caller) -> "Admit":
        """An outside event that the caller reports, in `dm`."""
        origin = Origin(bot, DM, "event", "external", by.name, topic, trusted=by.trusted)
        return cls(origin, text, by=by)

    def prepared(self, policy: tuple[Rule, ...], now: float) -> "Admit":
        """Does the work that grows with a Source's size. For a large one, call it in a thread."""
        return replace(
            self,
            verdict=classify(policy, self.origin, self.text, self.files, now),
            digest=self.input_digest(),
            encoded=tuple(map(base64_of, self.files)),
        )

    def input_digest(self) -> str:
        return self.digest or digest_of(self.fingerprint())

    def carry_out(self, world: World) -> SourceView:
        origin = self.origin
        world.profile(origin.bot)
        _check_names(origin.conversation, origin.sender, origin.topic)
        if origin.kind == "message" and not (self.files or self.text.strip()):
            raise Refusal("invalid", "a message needs some text")
        seq = admit(world, origin, self.text, self.files, self.verdict, 0, self.encoded)
        source = world.need(SOURCES, seq)
        bot_agenda, limit = (
            world.agenda.by_bot[origin.bot],
            world.setup.home.settings.door.max_pending,
        )
        if bot_agenda.pending > limit and not source.is_silent:
            # What never wakes cannot shut out what does, and nothing shuts out a person.
            people = len(bot_agenda.waiting[source.conversation].people)
            if source.verdict.wake == "passive" or (
                people > limit if origin.is_person else bot_agenda.pending > 2 * limit
            ):
                raise Refusal("overloaded", f"{origin.bot} has over {limit} pending Sources")
        return source_view(source, self.text)

    def fingerprint(self) -> bytes:
        origin = self.origin
        where = origin.bot, origin.conversation, origin.kind, origin.topic
        return json.encode((where, self.text, self.files))

    def remember(self, answer: object) -> str:
        # The Fact and the repeated input give the answer, so the text has no second copy.
        return ""

    def recall(self, world: World, kept: Record) -> SourceView:
        first = world.record(kept.cause + RECORDS_PER_FILE * len(self.files))
        assert isinstance(first.fact, SourceAdmitted)
        return source_view(first.fact.source(first.seq, first.at), self.text)


def _repair(world: World, repair: Repair, ids: tuple[int, ...], by: str) -> None:
    fact = SourcesRetried(ids, by) if repair == "retry" else SourcesDismissed(ids, by)
    world.emit(fact, cause=ids[0])


class RepairSource(Operation, frozen=True):
    """Retry or dismiss a Source that needs repair. A pending one can be dismissed too."""

    id: str
    repair: Repair

    def carry_out(self, world: World) -> SourceView:
        source = world.find(SOURCES, self.id)
        if self.repair == "retry":
            world.profile(source.origin.bot)
        if source.state != "needs_repair" and (source.state, self.repair) != ("pending", "dismiss"):
            raise Refusal("conflict", f"{self.id} is {source.state}, and needs no repair")
        _repair(world, self.repair, (source.id,), self.by.name)
        return show_source(world, world.need(SOURCES, source.id))


class Counted(Struct, frozen=True):
    count: int


class RepairInbox(Operation, frozen=True):
    """Retry or dismiss each of a bot's Sources that needs repair."""

    bot: str
    repair: Repair

    def carry_out(self, world: World) -> Counted:
        if self.repair == "retry":
            world.profile(self.bot)
        check_known(world, world.setup.home, self.bot)
        ids = tuple(world.walk(sources_index(self.bot, "needs_repair")))
        if ids:
            _repair(world, self.repair, ids, self.by.name)
        return Counted(len(ids))


class Dismissed(Counted, frozen=True):
    more: bool


class DismissPending(Operation, frozen=True):
    """Dismiss up to 1,000 of a bot's pending Sources: of one Conversation, or else of any.

    Silent Sources are no part of the backlog, and stay.
    """

    bot: str
    conversation: str | None = None

    def carry_out(self, world: World) -> Dismissed:
        check_known(world, world.setup.home, self.bot)
        every = world.agenda.by_bot[self.bot].waiting.items()
        pending = (id for name, it in every if self.conversation in (None, name) for id in it.all)
        found = tuple(islice(pending, DISMISSED_AT_ONCE + 1))
        if ids := found[:DISMISSED_AT_ONCE]:
            _repair(world, "dismiss", ids, self.by.name)
        return Dismissed(len(ids), more=len(found) > len(ids))
