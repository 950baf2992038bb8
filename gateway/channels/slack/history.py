"""Reading what was said while no socket was open. Slack offers an event for minutes only."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any

from ..base import Port, Trouble
from .api import Api

log = logging.getLogger(__name__)

Event = dict[str, Any]

FURTHEST_SECONDS = 7 * 86400
MAX_THREADS = 50
MAX_MESSAGES = 2000
PAGE = 200
RETRY_SECONDS = 5
# The mark stays behind the clock, for events that come late and clocks that differ.
LAG_SECONDS = 300
SKEW_SECONDS = 5
MARK_EVERY_SECONDS = 600


class History:
    """Catches up on messages that were missed. Each socket gets a new one."""

    def __init__(
        self, api: Api, port: Port, admit: Callable[[list[Event]], Awaitable[None]]
    ) -> None:
        self._api, self._port, self._admit = api, port, admit
        self._is_caught_up = False

    async def catch_up(self) -> None:
        now, until = time.time(), self._port.read_until()
        if until is None:
            # On its first run, a bot does not read the messages from before it existed.
            await self._port.mark(now - SKEW_SECONDS)
        elif await self._read_all(max(until, now - FURTHEST_SECONDS), now):
            await self._port.mark(now - LAG_SECONDS)
        self._is_caught_up = True

    async def keep_up(self) -> None:
        """Move the read mark after a live message. Only then, so a quiet Host writes nothing."""
        until = time.time() - LAG_SECONDS
        if self._is_caught_up and until - (self._port.read_until() or 0) > MARK_EVERY_SECONDS:
            await self._port.mark(until)

    async def _read_all(self, since: float, now: float) -> bool:
        """Admit the missed messages, and say whether there were any."""
        settings, found = self._port.settings, False
        known = self._port.threads(now - FURTHEST_SECONDS)[:MAX_THREADS]
        for chat in dict.fromkeys((*settings.people, *settings.groups)):
            events = await self._read(chat, since, "conversations.history")
            threads = [event["ts"] for event in events if event.get("reply_count")]
            for thread in dict.fromkeys(threads + [ts for where, ts in known if where == chat]):
                events += await self._read(chat, since, "conversations.replies", thread)
            # A thread's first message comes with its replies, however old it is.
            events = [event for event in events if float(event["ts"]) >= since]
            await self._admit(sorted(events, key=lambda event: float(event["ts"])))
            found = found or bool(events)
        return found

    async def _read(self, chat: str, since: float, method: str, thread: str = "") -> list[Event]:
        events: list[Event] = []
        cursor = None
        while len(events) < MAX_MESSAGES:
            try:
                channel = await self._api.channel_of(chat)
                page = await self._api.call(
                    method,
                    channel=channel,
                    oldest=f"{since:.6f}",
                    limit=PAGE,
                    cursor=cursor,
                    ts=thread or None,
                )
            except Trouble as trouble:
                if trouble.kind == "failed":
                    log.warning("cannot catch up on %s in Slack: %s", chat, trouble)
                    return events
                await asyncio.sleep(trouble.retry_after_seconds or RETRY_SECONDS)
                continue
            events += [message | {"channel": channel} for message in page["messages"]]
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                return events
        log.warning("caught up on only %d messages of %s in Slack", len(events), chat)
        return events
