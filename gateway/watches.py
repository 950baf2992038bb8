"""Makes the looks that watches are owed, and reports what each found."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from ..core.engine import explain
from ..core.errors import Mistake, Refusal
from ..core.watches.looks import Finding, ListLooks, LookDropped, LookFailed, LookOwed, RecordLook
from ..core.watches.rows import WATCHES
from ..tools.watches.looking import Look
from .site import Site
from .tasks import cancel_all

log = logging.getLogger(__name__)

# This is for each kind of watch, so that slow servers do not hold up folders.
LOOKS_AT_ONCE = 8


class _Looks:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._owed: dict[int, tuple[LookOwed, asyncio.Task[None]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._room = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(LOOKS_AT_ONCE))
        # For each watch: a hash of the last download that held nothing more to tell.
        self._known_bodies: dict[int, str] = {}

    def take(self, owed: LookOwed) -> None:
        if self._owed.get(owed.watch.id, (None,))[0] is not owed:
            task = asyncio.create_task(self._make(owed))
            self._owed[owed.watch.id] = owed, task
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    def drop(self, dropped: LookDropped) -> None:
        if found := self._owed.pop(dropped.watch, None):
            found[1].cancel()

    async def _make(self, owed: LookOwed) -> None:
        site, id = self._site, owed.watch.id
        finding: Finding
        async with self._room[owed.watch.plan.kind]:
            look = Look(site.home, site.disk, owed.watch, self._known_bodies.get(id, ""))
            try:
                finding = await look.make()
            except (Refusal, Mistake, OSError) as error:
                finding = LookFailed(str(error))
            except Exception as fault:
                log.exception("a fault in a look of watch %s", id)
                finding = LookFailed(explain(fault))
        with suppress(Refusal):
            if await site.ingress.ask(RecordLook(owed, finding)):
                self._known_bodies[id] = look.body_digest
            elif not isinstance(finding, LookFailed):
                self._known_bodies.pop(id, None)

    async def close(self) -> None:
        await cancel_all(self._tasks)


@asynccontextmanager
async def running(site: Site) -> AsyncIterator[None]:
    looks, listening = _Looks(site), site.event_bus.listening
    try:
        with listening(LookOwed, looks.take), listening(LookDropped, looks.drop):
            if site.disk.live_rows(WATCHES):
                site.ingress.tell(ListLooks())
            yield
    finally:
        await looks.close()
