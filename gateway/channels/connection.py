"""One bot's connection to one channel: it keeps receiving, and sends what the outbox offers."""

import asyncio
import logging
import time
from collections.abc import Callable

from ...core.alerts.connections import NoteConnection
from ...core.channels.settings import place_of
from ...core.errors import Mistake
from ...core.kernel.backoff import backoff_seconds
from ...core.outbox.rows import Delivery
from ...core.outbox.rules import Attempt, GiveUp, OpenChannel, RecordAttempt
from ...core.sources.views import SourceView
from ..site import Site
from .admission import HostPort
from .base import Adapter, Channel, Incoming, Trouble
from .registry import described, make_adapter
from .working import WorkingSigns

log = logging.getLogger(__name__)

SEND_SECONDS = 300
CANCEL_AGAIN_SECONDS = 0.2
BURST = 3
MAX_WHY_CHARACTERS = 500
# An adapter that passes nothing on counts as working once it has gone this long with no error.
QUIET_SECONDS = 120


class WatchedPort(HostPort):
    """A port that says when its adapter uses it, which shows that the service answers."""

    def __init__(
        self,
        site: Site,
        bot: str,
        name: str,
        on_use: Callable[[], None],
        on_waking: Callable[[Incoming, str], None],
    ) -> None:
        super().__init__(site, bot, name)
        self._on_use, self._on_waking = on_use, on_waking

    def on_admitted(self, message: Incoming, source: SourceView) -> None:
        if source.wake == "now":
            self._on_waking(message, source.id)

    async def admit(self, *messages: Incoming) -> None:
        self._on_use()
        await super().admit(*messages)

    async def mark(self, until: float) -> None:
        self._on_use()
        await super().mark(until)


class RateLimiter:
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


class ChannelConnection:
    def __init__(self, site: Site, bot: str, name: str, settings: Channel) -> None:
        self.settings = settings
        self._site, self._bot, self._name = site, bot, name
        self._title = f"{name} of {bot}"
        self._pace = RateLimiter()
        self._signs = WorkingSigns(site)
        self._sends: set[asyncio.Task[None]] = set()
        self._adapter: Adapter | None = None
        self._is_open = False
        # None until this run of the Host knows, since an Alert may be open from an earlier one.
        self._is_down: bool | None = None
        # The errors since the service last answered, and the time of the first.
        self._errors, self._failing_since = 0, 0.0
        self.task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        receiving = asyncio.create_task(self._keep_receiving())
        try:
            await asyncio.wait([receiving])
        finally:
            # A cancellation that meets an error inside a library can be lost, so it is repeated.
            while receiving.cancel():
                await asyncio.wait([receiving], timeout=CANCEL_AGAIN_SECONDS)
            self._is_open = False
            # At a reload, sends may finish. At a stop the Host has already waited, so they are cut.
            for send in () if self._site.ingress.is_open else self._sends:
                send.cancel()
            await asyncio.gather(*self._sends, return_exceptions=True)
            await self._signs.close()
            if self._adapter:
                await self._adapter.close()

    async def _opened(self) -> Adapter:
        if self._adapter is None:
            self._adapter = await asyncio.to_thread(make_adapter, self._name, self.settings)
        if not self._is_open:
            await self._adapter.open()
            self._is_open = True
            self._site.ingress.tell(OpenChannel(self._bot, self._name))
            log.info("%s is connected", self._title)
        return self._adapter

    async def _keep_receiving(self) -> None:
        port = WatchedPort(self._site, self._bot, self._name, self._note_working, self._show_work)
        failures, logged = 0, ""
        while True:
            retry, began = self._site.home.settings.retry, time.monotonic()
            why, asked_seconds = "", 0.0
            quiet = asyncio.get_running_loop().call_later(QUIET_SECONDS, self._note_working)
            try:
                await (await self._opened()).receive(port)
                self._note_working()
            except Exception as error:
                self._note_error(error)
                why = described(self.settings, error)
                asked_seconds = error.retry_after_seconds if isinstance(error, Trouble) else 0
                if not self._is_open:
                    self._site.ingress.tell(GiveUp(self._bot, self._name, self._reason(error)))
            finally:
                quiet.cancel()
            if time.monotonic() - began > retry.max_seconds:
                failures, logged = 0, ""
            if why and why != logged and self._site.ingress.is_open:
                log.warning("%s will try again: %s", self._title, logged := why)
            failures += 1
            seconds = backoff_seconds(failures, retry.first_seconds, retry.max_seconds)
            await asyncio.sleep(max(seconds, asked_seconds))

    def _show_work(self, message: Incoming, source_id: str) -> None:
        if self._adapter:
            self._signs.follow(self._adapter, message, source_id)

    def _note_working(self) -> None:
        self._errors = 0
        self._report(is_down=False)

    def _note_error(self, error: Exception) -> None:
        """Trouble that may pass must also outlast the longest backoff, so a blip alerts no one."""
        retry, now = self._site.home.settings.retry, time.monotonic()
        if not self._errors:
            self._failing_since = now
        self._errors += 1
        may_pass = isinstance(error, Trouble) and error.kind != "failed"
        has_lasted = not may_pass or now - self._failing_since >= retry.max_seconds
        if self._errors >= retry.tries_before_hold and has_lasted:
            self._report(is_down=True, why=self._reason(error))

    def _report(self, is_down: bool, why: str = "") -> None:
        if is_down != self._is_down and self._site.ingress.is_open:
            self._is_down = is_down
            self._site.ingress.tell(NoteConnection("channel", self._bot, self._name, is_down, why))

    def _reason(self, error: Exception) -> str:
        """Describe an error for the journal, leaving out a bug's message, which may be secret."""
        if isinstance(error, Mistake):
            return described(self.settings, error)[:MAX_WHY_CHARACTERS]
        return f"the adapter failed with {type(error).__name__}"

    def offer(self, delivery: Delivery) -> None:
        if self._adapter and self._is_open:
            task = asyncio.create_task(self._deliver(self._adapter, delivery))
            self._sends.add(task)
            task.add_done_callback(self._sends.discard)

    async def _deliver(self, adapter: Adapter, delivery: Delivery) -> None:
        ingress, (_, chat, thread) = self._site.ingress, place_of(delivery.conversation)
        gap_seconds = adapter.gap_seconds(chat)
        while seconds := self._pace.wait_seconds(chat, gap_seconds):
            await asyncio.sleep(seconds)
        outgoing = self._is_open and await ingress.ask(Attempt(delivery.id, adapter.drops_copies))
        if not outgoing:
            return
        self._pace.count(chat, gap_seconds)
        try:
            async with asyncio.timeout(SEND_SECONDS):
                await adapter.send(chat, thread, outgoing)
            outcome = RecordAttempt(delivery.id, "sent")
        except Trouble as trouble:
            why = self._reason(trouble)
            outcome = RecordAttempt(delivery.id, trouble.kind, why, trouble.retry_after_seconds)
        except Exception as fault:
            log.error("%s failed while it sent: %s", self._title, described(self.settings, fault))
            outcome = RecordAttempt(delivery.id, "unknown", self._reason(fault))
        ingress.tell(outcome)
