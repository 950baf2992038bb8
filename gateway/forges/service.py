"""Keeps looking at each bot's forge: at every poll, when a push is owed, and at a webhook."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp

from ...core.errors import Refusal
from ...core.forges.pulls import ForgeLookOwed, MayLook, NoteForge
from ...core.forges.settings import Forge
from ...core.kernel.backoff import backoff_seconds
from ..site import Reloaded, Site
from ..tasks import cancel_all

log = logging.getLogger(__name__)

FAILURES_BEFORE_ALERT = 3
FIRST_RETRY_SECONDS = 5
MAX_RETRY_SECONDS = 600
# A burst of webhooks costs one look in this time.
REST_SECONDS = 2


class _ForgeFollower:
    """Follows one bot's forge with one request at a time, as GitHub asks."""

    def __init__(self, site: Site, bot: str, forge: Forge) -> None:
        self._site, self._bot, self.forge = site, bot, forge
        self.is_owed = asyncio.Event()
        self._failures, self._has_access = 0, False

    async def run(self, earlier: asyncio.Task[None] | None) -> None:
        from .api import connect
        from .looks import ForgeLook

        if earlier:
            await asyncio.wait([earlier])
        site, poll_seconds = self._site, self.forge.poll_seconds
        async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as session:
            api = connect(session, self.forge)
            while True:
                self.is_owed.clear()
                rest_seconds, wait_seconds = min(REST_SECONDS, poll_seconds), poll_seconds
                try:
                    if await site.ingress.ask(MayLook(self._bot)):
                        workspace = Path(site.profile(self._bot).workspace)
                        look = ForgeLook(api, self._bot, workspace, site.disk, site.ingress.ask)
                        await look.make(tries_access=not self._has_access)
                        self._failures, self._has_access = 0, True
                        self._note("")
                except Exception as failure:
                    rest_seconds = max(rest_seconds, self._fail(failure))
                    first_seconds = min(FIRST_RETRY_SECONDS, poll_seconds)
                    wait_seconds = backoff_seconds(self._failures, first_seconds, MAX_RETRY_SECONDS)
                await asyncio.sleep(rest_seconds)
                with suppress(TimeoutError):
                    async with asyncio.timeout(wait_seconds - rest_seconds):
                        await self.is_owed.wait()

    def _fail(self, failure: Exception) -> float:
        """Gives the time for which the forge wants no request, whatever is owed."""
        from .http import Unavailable

        if isinstance(failure, Refusal):
            failure = Unavailable(str(failure), needs_owner=failure.code == "unauthorized")
        if not isinstance(failure, Unavailable):
            log.error("a fault in a look at %s", self.forge.repository, exc_info=failure)
            failure = Unavailable("the Host met a fault, which is in its log")
        self._failures, self._has_access = self._failures + 1, False
        if self._failures == 1:
            log.warning("%s cannot use %s: %s", self._bot, self.forge.repository, failure)
        is_long = failure.wait_seconds > MAX_RETRY_SECONDS
        if failure.needs_owner or is_long or self._failures >= FAILURES_BEFORE_ALERT:
            self._note(str(failure))
        return failure.wait_seconds

    def _note(self, trouble: str) -> None:
        self._site.ingress.tell(NoteForge(self._bot, self.forge.repository, trouble))


class _Followers:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._running: dict[str, _ForgeFollower] = {}
        # A stopped follower's task stays here, so that the bot's next one waits for its end.
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def configure(self, _: Reloaded | None = None) -> None:
        forges = {bot: it.tickets.forge for bot, it in self._site.home.profiles.items()}
        for bot, follower in list(self._running.items()):
            if follower.forge == forges.get(bot):
                follower.is_owed.set()
            else:
                del self._running[bot]
                self._tasks[bot].cancel()
        for bot, forge in forges.items():
            if forge and bot not in self._running:
                follower = self._running[bot] = _ForgeFollower(self._site, bot, forge)
                self._tasks[bot] = asyncio.create_task(follower.run(self._tasks.get(bot)))

    def wake(self, owed: ForgeLookOwed) -> None:
        if follower := self._running.get(owed.bot):
            follower.is_owed.set()

    async def close(self) -> None:
        await cancel_all(self._tasks.values())


@asynccontextmanager
async def running(site: Site) -> AsyncIterator[None]:
    followers, listening = _Followers(site), site.event_bus.listening
    try:
        with listening(ForgeLookOwed, followers.wake), listening(Reloaded, followers.configure):
            followers.configure()
            yield
    finally:
        await followers.close()
