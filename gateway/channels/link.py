"""One bot's connection to one channel: it keeps receiving, and sends what the outbox offers."""

import asyncio
import logging
import time

from ...core.errors import Mistake
from ...core.reach.channel_settings import place_of
from ...core.reach.deliveries import Delivery
from ...core.reach.outbox import Attempt, OpenChannel, RecordAttempt
from ..site import Site
from .base import Adapter, Channel, Trouble
from .kinds import described, make_adapter
from .port import HostPort

log = logging.getLogger(__name__)

SEND_SECONDS = 300
BURST = 3
MAX_WHY_CHARACTERS = 500


class Pace:
    """Spaces the messages to each chat, so that a service seldom has to refuse one."""

    def __init__(self) -> None:
        self._clear_at: dict[str, float] = {}

    def wait_seconds(self, chat: str, gap_seconds: float) -> float:
        return max(self._clear_at.get(chat, 0) - (BURST - 1) * gap_seconds - time.monotonic(), 0)

    def count(self, chat: str, gap_seconds: float) -> None:
        now = time.monotonic()
        self._clear_at[chat] = max(self._clear_at.pop(chat, 0), now) + gap_seconds
        while self._clear_at and self._clear_at[oldest := next(iter(self._clear_at))] < now:
            del self._clear_at[oldest]


class Link:
    def __init__(self, site: Site, bot: str, name: str, settings: Channel) -> None:
        self.settings = settings
        self._site, self._bot, self._name = site, bot, name
        self._title = f"{name} of {bot}"
        self._pace = Pace()
        self._sends: set[asyncio.Task[None]] = set()
        # Set while it can send.
        self._adapter: Adapter | None = None
        self.task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        try:
            adapter = await asyncio.to_thread(make_adapter, self._name, self.settings)
        except Mistake as mistake:
            log.error("%s is off: %s", self._title, mistake)
            return
        try:
            await self._keep_receiving(adapter)
        finally:
            self._adapter = None
            # A reload lets attempts end. At a stop, the Host has waited for them already.
            for send in () if self._site.door.is_open else self._sends:
                send.cancel()
            await asyncio.gather(*self._sends, return_exceptions=True)
            await adapter.close()

    async def _keep_receiving(self, adapter: Adapter) -> None:
        port = HostPort(self._site, self._bot, self._name)
        seconds, logged = 0.0, ""
        while True:
            retry, began, asked_seconds = self._site.home.settings.retry, time.monotonic(), 0.0
            why = ""
            try:
                if self._adapter is None:
                    await adapter.open()
                    self._adapter = adapter
                    self._site.door.tell(OpenChannel(self._bot, self._name))
                    log.info("%s is connected", self._title)
                await adapter.receive(port)
            except Exception as error:
                why = described(self.settings, error)
                asked_seconds = error.retry_after_seconds if isinstance(error, Trouble) else 0
            if time.monotonic() - began > retry.max_seconds:
                seconds, logged = 0, ""
            if why and why != logged and self._site.door.is_open:
                log.warning("%s will try again: %s", self._title, logged := why)
            seconds = min(2 * seconds or retry.first_seconds, retry.max_seconds)
            await asyncio.sleep(max(seconds, asked_seconds))

    def offer(self, delivery: Delivery) -> None:
        if self._adapter:
            task = asyncio.create_task(self._deliver(self._adapter, delivery))
            self._sends.add(task)
            task.add_done_callback(self._sends.discard)

    async def _deliver(self, adapter: Adapter, delivery: Delivery) -> None:
        door, (_, chat, thread) = self._site.door, place_of(delivery.conversation)
        gap_seconds = adapter.gap_seconds(chat)
        while seconds := self._pace.wait_seconds(chat, gap_seconds):
            await asyncio.sleep(seconds)
        parcel = self._adapter and await door.ask(Attempt(delivery.id, adapter.drops_copies))
        if not parcel:
            return
        self._pace.count(chat, gap_seconds)
        try:
            async with asyncio.timeout(SEND_SECONDS):
                await adapter.send(chat, thread, parcel)
            outcome = RecordAttempt(delivery.id, "sent")
        except Trouble as trouble:
            why = described(self.settings, trouble)[:MAX_WHY_CHARACTERS]
            outcome = RecordAttempt(delivery.id, trouble.kind, why, trouble.retry_after_seconds)
        except Exception as fault:
            log.error("%s failed while it sent: %s", self._title, described(self.settings, fault))
            why = f"the adapter failed with {type(fault).__name__}"
            outcome = RecordAttempt(delivery.id, "unknown", why)
        door.tell(outcome)
