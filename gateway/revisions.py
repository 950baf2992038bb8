"""Writes the revisions that an owner has approved, one at a time, and reloads the home."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from ..core.engine import explain
from ..core.errors import Mistake, Refusal
from ..core.proposals.revisions import EndRevision, ListRevisions, RevisionOwed
from ..core.proposals.rows import REVISIONS
from ..core.settings.home import Home
from ..tools import atomic_files
from .site import Site
from .tasks import in_background

log = logging.getLogger(__name__)


def _write(home: Home, owed: RevisionOwed) -> None:
    from ..tools.proposals.drafts import changed_lines, draft

    made = draft(home, owed.bot, owed.conversation, owed.edit)
    # With no diff left, it was written just before a crash.
    if not made.diff:
        return
    if changed_lines(made.diff) != changed_lines(owed.diff):
        raise Refusal("conflict", "the lines that it changes were edited after it was proposed")
    if made.data is None:
        atomic_files.remove(made.path)
        return
    # The owner's file may be a link into a repository, and keeps its mode.
    path = made.path.resolve()
    mode = path.stat().st_mode if path.exists() else None
    atomic_files.replace(path, made.data)
    if mode is not None:
        os.chmod(path, mode)


async def _carry_out(site: Site, owed: RevisionOwed) -> EndRevision:
    written = False
    try:
        await asyncio.to_thread(_write, site.home, owed)
        written = True
        await site.reload()
        return EndRevision(owed.revision, written)
    except (Refusal, Mistake, OSError) as error:
        return EndRevision(owed.revision, written, str(error))
    except Exception as fault:
        log.exception("a fault in revision %s", owed.revision)
        return EndRevision(owed.revision, written, explain(fault))


@asynccontextmanager
async def running(site: Site) -> AsyncIterator[None]:
    queue: asyncio.Queue[RevisionOwed] = asyncio.Queue()

    async def work() -> None:
        while True:
            owed = await queue.get()
            # Each reload asks again for all that are owed, the one that caused it too.
            if not site.disk.need(REVISIONS, owed.revision).is_over:
                # The rules try again by themselves to record an end that met a fault.
                with suppress(Refusal):
                    await site.ingress.ask(await _carry_out(site, owed))

    async with in_background(work()):
        with site.event_bus.listening(RevisionOwed, queue.put_nowait):
            if site.disk.live_rows(REVISIONS):
                site.ingress.tell(ListRevisions())
            yield
