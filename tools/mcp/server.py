"""One bot's MCP server: started, listed, and started again when it has died."""

import asyncio
import logging
from collections.abc import Callable
from importlib import import_module
from itertools import count
from typing import TYPE_CHECKING, Any

from ...core.errors import Mistake, Refusal
from ...core.kernel.backoff import backoff_seconds
from ...core.settings.home import Home
from ...core.settings.profile import Profile
from . import listing as mcp_listing

if TYPE_CHECKING:
    from .connection import Connection

HOLD_SECONDS = 10.0
FIRST_RETRY_SECONDS = 1.0
_MAX_RETRY_SECONDS = 3600.0
FAILURES_TO_BE_DOWN = 3

# It is given a bot, the name of one of its servers, and whether that is down.
OnHealth = Callable[[str, str, bool], None]

log = logging.getLogger(__name__)


async def connect(home: Home, bot: str, name: str) -> "Connection":
    await asyncio.to_thread(import_module, ".connection", __package__)
    from .connection import Connection

    return Connection(home, bot, name)


def trouble(home: Home, bot: str, name: str, mistake: Mistake) -> str:
    key = "url" if home.profiles[bot].mcp[name].url else "command"
    return f"the MCP server {name} does not answer: {mistake}. Check `mcp.{name}.{key}` of {bot}."


class Server:
    def __init__(
        self, home: Home, bot: str, name: str, on_change: Callable[[], None], on_health: OnHealth
    ) -> None:
        self._where = (home, bot, name)
        self._on_change = on_change
        self._on_health = on_health
        # The failed starts in a row, and whether it is down, which is None until that is known.
        self._failures = 0
        self.is_down: bool | None = None
        self._path = home.data / "mcp" / bot / name / "tools.json"
        self.entry = home.profiles[bot].mcp[name]
        self._workspace = home.profiles[bot].workspace
        self.listing = mcp_listing.load(self._path, self.entry)
        self.ready = self.listing is not None
        self._connection: Connection | None = None
        self._calls: set[asyncio.Task[object]] = set()
        self._sent = 0
        self._closed = False
        self._hold = asyncio.get_running_loop().call_later(HOLD_SECONDS, self._release)
        self._reconnecting: asyncio.Task[Connection | Mistake] | None = None
        self._refreshing = asyncio.create_task(self._refresh())

    def runs_as(self, profile: Profile) -> bool:
        """Whether a reload to this profile leaves the server as it is."""
        is_moved = self.entry.sandbox != "none" and profile.workspace != self._workspace
        return profile.mcp[self._where[2]] == self.entry and not is_moved

    def refresh(self) -> None:
        """Lists the tools again, and cuts short a wait between tries."""
        self._refreshing.cancel()
        self._refreshing = asyncio.create_task(self._refresh())

    async def call(self, tool: str, arguments: dict[str, Any]) -> object:
        task = asyncio.create_task(self._call(tool, arguments))
        self._calls.add(task)
        task.add_done_callback(self._calls.discard)
        return await task

    async def close_when_idle(self) -> None:
        self._refreshing.cancel()
        if self._calls:
            await asyncio.wait(self._calls)
        await self.close()

    async def close(self) -> None:
        self._closed = True
        self._hold.cancel()
        self._refreshing.cancel()
        if self._reconnecting:
            self._reconnecting.cancel()
            await asyncio.wait([self._reconnecting])
        if self._connection:
            await self._connection.close()

    async def _call(self, tool: str, arguments: dict[str, Any]) -> object:
        connection = await self._live_connection(relist=False)
        if isinstance(connection, Mistake):
            if self._refreshing.done() and not self._closed:
                self._refreshing = asyncio.create_task(self._refresh(FIRST_RETRY_SECONDS))
            raise Refusal("unavailable", f"{connection} The call was not sent.")
        self._sent += 1
        try:
            return await connection.call(tool, arguments)
        finally:
            self._sent -= 1

    async def _refresh(self, after_seconds: float = 0) -> None:
        """Lists the tools, and tries again until the server answers, which ends its Alert."""
        if after_seconds:
            await asyncio.sleep(after_seconds)
        for failures in count(1):
            await self._live_connection(relist=True)
            self._release()
            if self.listing is not None and not self._failures:
                return
            await asyncio.sleep(backoff_seconds(failures, FIRST_RETRY_SECONDS, _MAX_RETRY_SECONDS))

    async def _live_connection(self, relist: bool) -> "Connection | Mistake":
        """Return a live connection.

        Concurrent callers share one attempt, which survives their cancellation.
        """
        stopping = Mistake("the Host is stopping.")
        if self._closed:
            return stopping
        if not self._reconnecting or self._reconnecting.done():
            self._reconnecting = asyncio.create_task(self._reconnect(relist))
        reconnecting = self._reconnecting
        await asyncio.wait([reconnecting])
        return stopping if reconnecting.cancelled() else reconnecting.result()

    async def _reconnect(self, relist: bool) -> "Connection | Mistake":
        """Check or restart the server before a call; afterwards one could not tell whether the
        call ran."""
        if self._connection and self._sent:
            return self._connection  # a server that is busy with a call may not answer
        if self._connection:
            try:
                if relist:
                    await self._adopt(await self._connection.listing())
                else:
                    await self._connection.check()
            except Mistake as mistake:
                if self._sent:
                    return self._connection
                log.warning("%s It is started again.", trouble(*self._where, mistake))
                await self._connection.close()
            else:
                return self._connection
        self._connection = connection = await connect(*self._where)
        connection.on_listing = self._adopt
        try:
            await self._adopt(await connection.listing())
        except Mistake as mistake:
            message = trouble(*self._where, mistake)
            log.warning("%s", message)
            await connection.close()
            self._connection = None
            self._failures += 1
            if self._failures >= FAILURES_TO_BE_DOWN:
                self._report(is_down=True)
            return Mistake(message)
        self._failures = 0
        self._report(is_down=False)
        return connection

    def _report(self, is_down: bool) -> None:
        if is_down != self.is_down:
            self.is_down = is_down
            self._on_health(*self._where[1:], is_down)

    async def _adopt(self, listing: mcp_listing.Listing) -> None:
        if listing != self.listing:
            await asyncio.to_thread(mcp_listing.keep, self._path, self.entry, listing)
            self.listing = listing
            self.ready = True
            self._on_change()

    def _release(self) -> None:
        self._hold.cancel()
        if not self.ready:
            self.ready = True
            self._on_change()
