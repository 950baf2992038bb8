"""The Journal actor: writes all that waits as one commit, and only then lets anything leave."""

import logging
import time
from math import ceil, inf
from typing import assert_never

from ..core.kernel.record import Commit
from ..core.turns.effects import Order
from ..store.journal import Deposed, DiskFull, OnWait, Store
from ..store.recent import Recent, Unwritten
from ..store.reserve import Reserve
from .base import OnDeath, Ref, ThreadActor, tell
from .ingress import Ingress
from .messages import Adopt, Append, Tidy

log = logging.getLogger(__name__)

RETRY_SECONDS = 0.25
MAX_GROUP = 64
HUNG_SECONDS = 60


class Progress:
    """How far the Journal has got. Others only read it, which saves a message for each commit."""

    def __init__(self, store: Store) -> None:
        self.seq = store.last_seq()
        self.recent = Recent(store, self.seq)
        self.tidy = store.tidy
        self.is_stuck = False
        self.writing_since = inf

    def is_hung(self) -> bool:
        """Whether one write has taken so long that the disk must have stopped answering."""
        return time.monotonic() - self.writing_since > HUNG_SECONDS


class JournalActor(ThreadActor):
    def __init__(
        self,
        on_death: OnDeath,
        store: Store,
        progress: Progress,
        ingress: Ingress,
        reserve: Reserve,
    ) -> None:
        super().__init__(on_death)
        self._store = store
        self._progress = progress
        self._ingress = ingress
        self._reserve = reserve
        self._group: list[Append] = []

    def on_receive(self, message: Append | Adopt) -> None:
        match message:
            case Append():
                self._group.append(message)
            case Adopt():
                if message.reply.set_running_or_notify_cancel():
                    message.reply.set_result(self._store.adopt(message.copy))
            case _:
                assert_never(message)
        if self._group and (self.actor_inbox.empty() or len(self._group) >= MAX_GROUP):
            group, self._group = self._group, []
            self._commit(group)

    def on_stop(self) -> None:
        self._store.checkpoint()

    def _commit(self, group: list[Append]) -> None:
        commit = group[0].commit
        if len(group) > 1:
            commit = Commit()
            for append in group:
                commit.extend(append.commit)
        if commit.records:
            unwritten = Unwritten(self._progress.recent, commit)
            if not self._write(commit, self._meanwhile(group, unwritten)):
                return
            self._progress.recent = unwritten.recent()
            self._progress.seq = commit.records[-1].seq
            if self._store.is_checkpoint_near():
                self._checkpoint_and_release(group)
                return
        elif self._progress.is_stuck:
            # The Host is stopping, and these answers depend on a commit that was never written.
            return
        self._ingress.synced(group)

    def _checkpoint_and_release(self, group: list[Append]) -> None:
        """The group is on disk, so the event loop works on it while the checkpoint is synced.

        Any earlier, the loop would only take turns with this thread for the GIL.
        """
        waiting = [group]

        def release(waits_left: int = 0) -> None:
            if waiting:
                self._ingress.synced(waiting.pop())

        self._progress.writing_since = time.monotonic()
        try:
            self._store.checkpoint(release)
        finally:
            self._progress.writing_since = inf
            release()

    def _meanwhile(self, group: list[Append], unwritten: Unwritten) -> OnWait | None:
        """Gives the event loop work for the commit's waits: to tidy, and to build requests."""
        orders, tidies = list[tuple[Ref, Order]](), False
        for append in group:
            orders += append.orders
            tidies |= append.asks_for_tidy
        if not (orders or tidies):
            return None

        def on_wait(waits_left: int) -> None:
            nonlocal tidies
            if tidies:
                tidies = False
                tell(self._ingress.inbox, Tidy())
            count = ceil(len(orders) / waits_left)
            if count or waits_left == 1:
                self._ingress.writing(orders[:count], unwritten)
                del orders[:count]

        return on_wait

    def _write(self, commit: Commit, on_wait: OnWait | None) -> bool:
        """On a full disk, keep the commit and try again until there is room (rule 26)."""
        progress, ingress = self._progress, self._ingress
        while not (progress.is_stuck and not ingress.is_open):
            # Commits keep their order, so an urgent one takes those before it along.
            is_urgent = progress.is_stuck and ingress.has_urgent()
            try:
                self._append(commit, on_wait, is_urgent)
            except Deposed:
                return False
            except DiskFull as full:
                if not progress.is_stuck:
                    log.error("the journal cannot be written, so all work waits: %s", full)
                progress.is_stuck, on_wait = True, None
                ingress.stuck(even_urgent=is_urgent)
                if is_urgent or not ingress.has_urgent():
                    time.sleep(RETRY_SECONDS)
            else:
                if progress.is_stuck and not is_urgent:
                    log.warning("the journal can be written again")
                progress.is_stuck = False
                return True
        return False

    def _append(self, commit: Commit, on_wait: OnWait | None, uses_reserve: bool) -> None:
        self._progress.writing_since = time.monotonic()
        try:
            if uses_reserve:
                with self._reserve.lent():
                    self._store.append(commit, on_wait)
            else:
                self._store.append(commit, on_wait)
        finally:
            self._progress.writing_since = inf
