"""Showing in a chat that the bot is working on a message. Nothing of this is journaled."""

import asyncio
import logging
import time

from ...core.sources.tables import SOURCES
from ...core.turns.tables import TURNS
from ..site import Site
from ..tasks import cancel_all
from .base import Adapter, Incoming

log = logging.getLogger(__name__)

# An answer that comes sooner than this costs the service no call.
LOOK_SECONDS = 0.5
# A message that has waited this long, as for a paused bot, is no longer followed.
MAX_WAIT_SECONDS = 600
CALL_SECONDS = 5


class WorkingSigns:
    """Follows the latest message of each chat and thread, until a Turn has dealt with it."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._latest: dict[tuple[str, str], tuple[Incoming, str]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def follow(self, adapter: Adapter, message: Incoming, source_id: str) -> None:
        place = message.chat, message.thread
        if adapter.working_seconds and place not in self._latest:
            task = asyncio.create_task(self._follow(adapter, place))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        if adapter.working_seconds:
            self._latest[place] = message, source_id

    async def close(self) -> None:
        await cancel_all(self._tasks)

    async def _follow(self, adapter: Adapter, place: tuple[str, str]) -> None:
        shown: Incoming | None = None
        again_at, worked_at = 0.0, time.monotonic()
        try:
            while time.monotonic() - worked_at < MAX_WAIT_SECONDS:
                await asyncio.sleep(LOOK_SECONDS)
                message, id = self._latest[place]
                source = self._site.disk.find(SOURCES, id)
                if source.state not in ("pending", "observed"):
                    return
                # A message that waits behind a running Turn keeps the sign that is up.
                if self._is_running(source.origin.bot, source.conversation):
                    worked_at = time.monotonic()
                    if shown is None or worked_at >= again_at:
                        shown, again_at = shown or message, worked_at + adapter.working_seconds
                        await _show(adapter, shown, True)
                elif shown:
                    await _show(adapter, shown, False)
                    shown = None
        finally:
            del self._latest[place]
            if shown:
                await _show(adapter, shown, False)

    def _is_running(self, bot: str, conversation: str) -> bool:
        return any(
            (turn.bot, turn.conversation) == (bot, conversation)
            and not (turn.hold or turn.assignment)
            for turn in self._site.disk.live_rows(TURNS)
        )


async def _show(adapter: Adapter, message: Incoming, is_working: bool) -> None:
    try:
        async with asyncio.timeout(CALL_SECONDS):
            await adapter.show_working(message, is_working)
    except Exception as error:
        # The sign is a courtesy, so its loss needs no one. The error's text could hold a token.
        log.debug("could not show that the bot is working: %s", type(error).__name__)
