"""Looks every few seconds at what the home needs, does it, and raises an Alert for what fails.

Each look goes by the files and the journal alone, so whatever a kill cut short is simply due again.
"""

import asyncio
import logging
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from ...actors.system import ActorSystem
from ...core.alerts.rows import ALERTS
from ...core.alerts.rules import ClearAlert, RaiseAlert
from ...core.engine import explain
from ...core.errors import Mistake, Refusal
from ...inspector.damage import name_of_text
from ...store.free_space import free_bytes
from ..tasks import in_background
from . import leftovers
from .backups import BackupSchedule
from .compaction import Compactor

log = logging.getLogger(__name__)

LOOK_SECONDS = 5
RETRY_SECONDS = 3600
LEFTOVERS_SECONDS = 600
LOW_BYTES = 1 << 30
# The Alert clears only with this much more room, so that it does not come and go.
CLEAR_FACTOR = 1.25
MAX_DAMAGE_ALERTS = 5
LOW_DISK, DAMAGE, BACKUP, COMPACTION = "disk/low", "damage/", "backup", "compaction"


class Upkeep:
    def __init__(self, actors: ActorSystem, compactor: Compactor) -> None:
        self._actors, self._compactor = actors, compactor
        self._is_low = bool(self._open(LOW_DISK))
        # By cause: when it last failed, and under which settings.
        self._failed: dict[str, tuple[float, object]] = {}
        self._swept_at: float | None = None

    async def watch_room(self) -> None:
        home = self._actors.setup.home
        await asyncio.to_thread(self._actors.reserve.top_up)
        if low_mib := home.settings.disk.low_mib:
            low_bytes = low_mib << 20
        else:
            low_bytes = min(LOW_BYTES, shutil.disk_usage(home.data).total // 10)
        free = free_bytes(home.data)
        limit = low_bytes * (CLEAR_FACTOR if self._is_low else 1)
        is_low = free < limit or not self._actors.has_room()
        if is_low == self._is_low:
            return
        self._is_low = is_low
        if not is_low:
            self._actors.ingress.tell(ClearAlert(LOW_DISK))
            return
        left = f"has {free / 2**20:,.0f} MiB left" if self._actors.has_room() else "is full"
        text = (
            f"The disk of {home.path} {left}.\n\nAll work waits while it is full. Free some room;"
            " `wakeful status` says what takes it."
        )
        # If even the room that is kept will not do, the Alert is recorded once there is more.
        with suppress(Refusal):
            await self._actors.ingress.ask_urgently(RaiseAlert(LOW_DISK, text, counts=False))

    async def watch_damage(self) -> None:
        """A text that is gone, by a repair, a compaction or forgetting, needs no more care."""
        store, ingress = self._actors.store, self._actors.ingress
        if not self._actors.has_room():
            return
        named = {int(cause.removeprefix(DAMAGE)) for cause in self._open(DAMAGE)}
        for seq in named:
            if not store.has_damaged_text(seq):
                store.damaged.discard(seq)
                await ingress.ask(ClearAlert(f"{DAMAGE}{seq}"))
        met = sorted(store.damaged.copy() - named)
        for seq in met[: max(MAX_DAMAGE_ALERTS - len(named), 0)]:
            name = name_of_text(store, seq)
            log.error("the journal is damaged: %s is lost", name)
            text = (
                f"The journal is damaged, and has lost {name}.\n\nAll else goes on. Stop the Host"
                " and run `wakeful journal repair`, which names every such text. Check the disk."
            )
            await ingress.ask(RaiseAlert(f"{DAMAGE}{seq}", text, counts=False))

    async def compact(self) -> None:
        await self._if_due(
            COMPACTION,
            self._compactor.is_due,
            self._compactor.compact,
            "Erased text is still in the journal's file, since a compaction failed",
        )

    async def back_up(self) -> None:
        schedule = await asyncio.to_thread(BackupSchedule, self._actors)
        await self._if_due(BACKUP, schedule.is_due, schedule.make, "A scheduled backup failed")
        await asyncio.to_thread(schedule.remove_erased)

    async def remove_leftovers(self) -> None:
        home, now = self._actors.setup.home, self._actors.now()
        if self._swept_at is None or abs(now - self._swept_at) >= LEFTOVERS_SECONDS:
            self._swept_at = now
            most_bytes = home.settings.disk.outputs_mib << 20
            await asyncio.to_thread(leftovers.bound_outputs, home.path, most_bytes)
            await asyncio.to_thread(leftovers.remove_finished_clones, home.path, self._actors.store)

    async def _if_due(
        self,
        cause: str,
        is_due: Callable[[], bool],
        job: Callable[[], Awaitable[object]],
        headline: str,
    ) -> None:
        """A failed job is tried again after an hour, or as soon as the settings are reloaded."""
        now, settings = self._actors.now(), self._actors.setup.home.settings
        failed_at, failed_under = self._failed.get(cause, (0, None))
        has_just_failed = failed_under is settings and abs(now - failed_at) < RETRY_SECONDS
        try:
            if await asyncio.to_thread(is_due):
                if has_just_failed:
                    return
                await job()
        except Exception as fault:
            if has_just_failed:
                return
            is_known = isinstance(fault, Mistake | OSError)
            why = str(fault).rstrip(".") if is_known else explain(fault)
            log.error("%s: %s", headline, why, exc_info=not is_known)
            self._failed[cause] = now, settings
            advice = "Put that right. The Host tries again each hour, and after `wakeful reload`."
            self._actors.ingress.tell(RaiseAlert(cause, f"{headline}: {why}.\n\n{advice}"))
        else:
            if self._failed.pop(cause, None) or self._open(cause):
                await self._actors.ingress.ask(ClearAlert(cause))

    def _open(self, prefix: str) -> list[str]:
        alerts = self._actors.store.live_rows(ALERTS)
        return [it.cause for it in alerts if it.state == "open" and it.cause.startswith(prefix)]


async def _repeat(job: Callable[[], Awaitable[None]]) -> None:
    wait_seconds: float = LOOK_SECONDS
    while True:
        await asyncio.sleep(wait_seconds)
        try:
            await job()
            wait_seconds = LOOK_SECONDS
        except Exception:
            log.exception("a fault in the home's upkeep")
            wait_seconds = min(2 * wait_seconds, RETRY_SECONDS)


@asynccontextmanager
async def running(actors: ActorSystem, compactor: Compactor) -> AsyncIterator[None]:
    upkeep = Upkeep(actors, compactor)
    jobs = (
        upkeep.watch_room,
        upkeep.watch_damage,
        upkeep.compact,
        upkeep.back_up,
        upkeep.remove_leftovers,
    )
    async with in_background(*map(_repeat, jobs), asyncio.to_thread(actors.reserve.top_up)):
        yield
