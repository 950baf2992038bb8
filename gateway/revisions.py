"""Writes the revisions that an owner has approved, one at a time, and reloads the home."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from ..core.engine import explain
from ..core.errors import Mistake, Refusal
from ..core.proposals.revisions import EndRevision, ListRevisions, RevisionOwed
from ..core.proposals.rows import REVISIONS
from ..core.settings.home import Home
from ..tools import atomic_files
from .site import Site
from .tasks import in_background

log = logging.getLogger(__name__)


def _drafted(home: Home, owed: RevisionOwed) -> tuple[Path, Callable[[], None]]:
    """Gives the file, and what writes it."""
    from ..tools.proposals.drafts import changed_lines, draft

    made = draft(home, owed.bot, owed.conversation, owed.edit)
    # With no diff left, it was written just before a crash.
    if not made.diff:
        return made.path, lambda: None
    if changed_lines(made.diff) != changed_lines(owed.diff):
        raise Refusal("conflict", "the lines that it changes were edited after it was proposed")
    return made.path, partial(atomic_files.rewrite, made.path, made.data)


async def _carry_out(site: Site, owed: RevisionOwed) -> EndRevision:
    written = False
    try:
        path, write = await asyncio.to_thread(_drafted, site.home, owed)
        cluster = site.cluster
        await (cluster.sharing.revise(path, write) if cluster else asyncio.to_thread(write))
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
