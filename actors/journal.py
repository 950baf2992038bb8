"""The Journal actor: writes all that waits as one commit, and only then lets anything leave."""

import logging
import time
from typing import assert_never

from ..core.kernel.record import Commit
from ..store.journal import DiskFull, Store
from ..store.recent import Recent
from .base import OnDeath, ThreadActor
from .ingress import Ingress
from .messages import Append

log = logging.getLogger(__name__)

RETRY_SECONDS = 0.25
MAX_GROUP = 64


class Progress:
    """How far the Journal has got. Others only read it, which saves a message for each commit."""

    def __init__(self, store: Store) -> None:
        self.seq = store.last_seq()
        self.recent = Recent(store, self.seq)
        self.is_stuck = False


class JournalActor(ThreadActor):
    def __init__(
        self,
        on_death: OnDeath,
        store: Store,
        progress: Progress,
        ingress: Ingress,
    ) -> None:
        super().__init__(on_death)
        self._store = store
        self._progress = progress
        self._ingress = ingress
        self._group: list[Append] = []

    def on_receive(self, message: Append) -> None:
        match message:
            case Append():
                self._group.append(message)
            case _:
                assert_never(message)
        if self.actor_inbox.empty() or len(self._group) >= MAX_GROUP:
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
            if not self._write(commit):
                return
            self._progress.recent = self._progress.recent.after(commit)
            self._progress.seq = commit.records[-1].seq
        elif self._progress.is_stuck:
            # The Host is stopping, and these answers depend on a commit that was never written.
            return
        self._ingress.synced(group)

    def _write(self, commit: Commit) -> bool:
        """On a full disk, keep the commit and try again until there is room (rule 26)."""
        while not (self._progress.is_stuck and not self._ingress.is_open):
            try:
                self._store.append(commit)
            except DiskFull as full:
                if not self._progress.is_stuck:
                    log.error("the journal cannot be written, so all work waits: %s", full)
                self._progress.is_stuck = True
                self._ingress.stuck()
                time.sleep(RETRY_SECONDS)
            else:
                if self._progress.is_stuck:
                    log.warning("the journal can be written again")
                self._progress.is_stuck = False
                return True
        return False
