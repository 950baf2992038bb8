"""What a standby does for its own disk: erased text leaves it as it leaves the leader's."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ...core.errors import Mistake
from ..site import Site
from ..tasks import in_background
from ..upkeep.backups import BackupSchedule
from ..upkeep.service import LOOK_SECONDS, RETRY_SECONDS

log = logging.getLogger(__name__)


async def _keep_removing(site: Site) -> None:
    wait_seconds = LOOK_SECONDS
    while True:
        await asyncio.sleep(wait_seconds)
        try:
            if await asyncio.to_thread(site.compactor.is_due):
                await site.compactor.compact()
            await asyncio.to_thread(lambda: BackupSchedule(site.actors).remove_erased())
            wait_seconds = LOOK_SECONDS
        except Exception as fault:
            is_known = isinstance(fault, Mistake | OSError)
            log.error("erased text is still on this standby: %s", fault, exc_info=not is_known)
            wait_seconds = RETRY_SECONDS


@asynccontextmanager
async def running(site: Site) -> AsyncIterator[None]:
    async with in_background(_keep_removing(site)):
        yield
