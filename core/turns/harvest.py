"""Rules 3, 8 and 9: when a Conversation is ready, and which Sources a Turn is shown."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from ..approvals.rows import APPROVALS
from ..conversations.facts import MessageSent
from ..kernel.agenda import Sources, Waiting
from ..kernel.world import World
from ..prompt import BYTES_PER_TOKEN, IMAGE_TOKENS
from ..settings.setup import window_tokens
from ..sources.rows import Source
from ..transcripts.facts import HarvestShown, MessagesShown, Shown
from ..transcripts.unshown import UNSHOWN, Seen
from .rows import transcript_of

# What a Source's id, sender and time take up beside its text.
FRAME_BYTES = 160
LEAST_CUT_BYTES = 100
WINDOW_SHARE = 5


def _oldest(sources: Sources) -> Source:
    return next(iter(sources.values()))


def causes(waiting: Waiting, now: float) -> list[Sources]:
    """The groups of Sources that wake the Conversation now, people's messages first."""
    found = list(filter(None, (waiting.people, waiting.waking)))
    for digest in waiting.digests.values():
        if digest.is_ripe(now):
            found.append(digest)
    return found


def waiting_since(groups: list[Sources]) -> int:
    return min(_oldest(group).id for group in groups)


def next_due(waiting: Waiting) -> float:
    """When a Conversation that holds only unripe digests becomes ready."""
    return min(digest.due for digest in waiting.digests.values())


def is_an_owner_waiting(waiting: Waiting) -> bool:
    return bool(waiting.people) and _oldest(waiting.people).origin.trusted


def _brings_outside_news(waiting: Waiting, source: Source) -> bool:
    group = waiting.coalesced.get(source.verdict.coalesce) or {source.id: source}
    return any(it.origin.is_outside_news for it in group.values())


def _is_woken_by_trusted(waiting: Waiting, groups: list[Sources], most: int) -> bool:
    """Whether the Turn would have its rights if outside news were left out."""
    if waiting.people:
        # People's messages go first, whoever wrote them.
        wakers = [_oldest(waiting.people)]
    else:
        wakers = list(islice(waiting.waking.values(), most))
        for digest in groups:
            # A digest wakes as a whole, so one with outside news in it is not split.
            members = list(islice(digest.values(), most))
            if all(it.origin.trusted for it in members):
                wakers += members
    return any(it.origin.trusted and not _brings_outside_news(waiting, it) for it in wakers)


class Harvest:
    """A choice of Sources within the bounds."""

    def __init__(self, world: World, bot: str, waiting: Waiting) -> None:
        limits = world.profile(bot).limits
        window = window_tokens(world.setup.home, bot, "orchestrator")
        self._world, self._bot = world, bot
        self._waiting = waiting
        self._most = limits.harvest_sources
        # Outside news would take from a trusted Turn the right to act (rule 29).
        self._keeps_out = bool(waiting.outsiders) and _is_woken_by_trusted(
            waiting, causes(waiting, world.now), 4 * self._most
        )
        self._bound = min(limits.harvest_tokens, window // WINDOW_SHARE) * BYTES_PER_TOKEN
        self._room = self._bound
        self._shown: dict[int, Shown] = {}
        self.taken: Sources = {}

    @property
    def shown(self) -> tuple[Shown, ...]:
        return tuple(map(self._shown.__getitem__, sorted(self._shown)))

    @property
    def left(self) -> int:
        return len(self._waiting.all) - len(self.taken)

    def take_in_order(self, groups: Iterable[Sources]) -> None:
        for group in groups:
            # A flood of Sources that are kept out is not read to its end.
            for source in islice(group.values(), 4 * self._most if self._keeps_out else None):
                if not self._take(source):
                    return

    def show(self, turn: int, conversation: str, late: bool = False) -> None:
        """Puts it into the Turn's transcript, after what people there have seen meanwhile."""
        world = self._world
        unshown = world.get(UNSHOWN, transcript_of(self._bot, conversation))
        if unshown and unshown.messages:
            world.emit(
                MessagesShown(turn, tuple(_as_it_stands(world, it) for it in unshown.messages))
            )
        kept_out = self._waiting.outsiders if self._keeps_out else 0
        timezone = world.profile(self._bot).timezone
        world.emit(HarvestShown(turn, self.shown, self.left, late, timezone, kept_out))

    def take_the_rest(self) -> None:
        if self.left:
            for source in islice(_ends(self._waiting.all), 4 * self._most):
                self._take(source)

    def _take(self, source: Source) -> bool:
        if source.id in self.taken:
            return True
        if len(self._shown) >= self._most:
            return False
        if self._keeps_out and _brings_outside_news(self._waiting, source):
            return True
        group = self._waiting.coalesced.get(source.verdict.coalesce) or {source.id: source}
        newest = group[max(group)]
        frame = (
            FRAME_BYTES * (1 + len(newest.files)) + newest.images * IMAGE_TOKENS * BYTES_PER_TOKEN
        )
        cut_bytes = 0
        if newest.size_bytes + FRAME_BYTES > self._bound:
            cut_bytes = max(min(self._room - frame, self._bound // 2), LEAST_CUT_BYTES)
        cost = frame + (cut_bytes or newest.size_bytes)
        if cost > self._room and self._shown:
            return False
        self._room -= cost
        self._shown[newest.id] = Shown(newest.id, cut_bytes, tuple(sorted(group)[:-1]))
        self.taken.update(group)
        return True


def _as_it_stands(world: World, seen: Seen) -> Seen:
    sent = world.record(seen.message).fact
    assert isinstance(sent, MessageSent)
    is_decided = sent.approval and world.need(APPROVALS, sent.approval).state != "pending"
    return Seen(seen.message, "decided") if is_decided else seen


def _ends(sources: Sources) -> Iterator[Source]:
    """The newest, the oldest, the second newest, and so on."""
    pairs = zip(reversed(sources.values()), sources.values(), strict=True)
    return islice(chain.from_iterable(pairs), len(sources))
