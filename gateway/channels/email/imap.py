"""One IMAP connection to one folder. It only reads, so no mail is marked, moved or deleted."""

import asyncio
import logging
import socket
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from imapclient import IMAPClient, SocketTimeout  # type: ignore[import-untyped]
from imapclient import exceptions as errors

from ..base import Trouble
from .servers import ANSWER_SECONDS, MailServer

CONNECT_SECONDS = 10
# A router forgets a silent connection long before the 29 minutes that RFC 2177 allows.
IDLE_SECONDS = 240
POLL_SECONDS = 30
REOPEN_SECONDS = 5
MAX_HEADER_BYTES = 128 << 10

# At the level of debugging, the library logs all that it reads and writes.
logging.getLogger("imapclient").setLevel(logging.ERROR)


class Summary(NamedTuple):
    """Two are equal only if no mail has come between them."""

    validity: int
    next_uid: int
    size: int


class Entry(NamedTuple):
    """A mail without its body. `at` is when the server received it, by the server's clock."""

    uid: int
    at: float
    size_bytes: int
    header: bytes


class _Client(IMAPClient):  # type: ignore[misc]
    def _poll_socket(self, sock: object, timeout: object = None) -> bool:
        """News that came with the answer to IDLE is in a buffer, where no poll would see it."""
        return True


class Folder:
    def __init__(self, server: MailServer, name: str) -> None:
        self._server, self._name = server, name
        self._client: Any = None

    @property
    def is_open(self) -> bool:
        return self._client is not None

    async def open(self) -> None:
        self.close()
        try:
            await self._do(self._sign_in)
        except BaseException:
            self.close()
            raise

    def _sign_in(self) -> None:
        server = self._server
        client = self._client = _Client(
            server.host,
            server.port,
            ssl=server.starts_in_tls,
            ssl_context=server.tls,
            timeout=SocketTimeout(CONNECT_SECONDS, ANSWER_SECONDS),
        )
        client.normalise_times = False
        if not server.starts_in_tls:
            if client.has_capability("STARTTLS"):
                client.starttls(server.tls)
            elif server.needs_tls:
                raise server.lacks_tls()
        # The LOGIN command can carry only ASCII.
        log_in = client.login if (server.user + server.password).isascii() else client.plain_login
        try:
            log_in(server.user, server.password)
        except errors.LoginError as error:
            # The library gives the server's words as the text of a `bytes` literal.
            raise server.refused_login(str(error).removeprefix("b'").rstrip("'")) from None

    def close(self) -> None:
        """Close the connection, which also releases a thread that waits for the server."""
        client, self._client = self._client, None
        if client:
            with suppress(OSError):
                client.socket().shutdown(socket.SHUT_RDWR)
            with suppress(OSError):
                client.shutdown()

    async def _do(self, call: Callable[..., Any], *arguments: object) -> Any:
        try:
            return await asyncio.to_thread(call, *arguments)
        except (OSError, errors.IMAPClientAbortError) as error:
            raise self._server.unreachable(error) from None
        except errors.IMAPClientError as error:
            raise Trouble("failed", f"{self._server.url} said: {error}") from None

    async def examine(self) -> Summary:
        found = await self._do(self._client.select_folder, self._name, True)
        return Summary(found[b"UIDVALIDITY"], found.get(b"UIDNEXT", 0), found[b"EXISTS"])

    async def uids_after(self, uid: int) -> list[int]:
        # The range `N:*` always holds the last mail, even if its UID is below N.
        found = await self._do(self._client.search, ["UID", f"{uid + 1}:*"])
        return sorted(it for it in found if it > uid)

    async def last_uid(self) -> int:
        return int(max(await self._do(self._client.search, ["UID", "*"]), default=0))

    async def uids_since(self, at: float) -> list[int]:
        """List mails since then, and maybe earlier: servers search by days in their own zone."""
        day = datetime.fromtimestamp(max(at - 2 * 86400, 0)).date()
        return sorted(await self._do(self._client.search, ["SINCE", day]))

    async def entries(self, uids: list[int]) -> list[Entry]:
        """A mail that was deleted meanwhile is left out; one that is withheld has no header."""
        items = ["INTERNALDATE", "RFC822.SIZE", f"BODY.PEEK[HEADER]<0.{MAX_HEADER_BYTES}>"]
        try:
            found = await self._do(self._client.fetch, uids, items)
        except Trouble as trouble:
            if not _is_about_one_mail(trouble):
                raise
            if len(uids) == 1:
                return [Entry(uids[0], 0, 0, b"")]
            return [entry for uid in uids for entry in await self.entries([uid])]
        return [
            Entry(uid, at.timestamp() if at else 0, it.get(b"RFC822.SIZE", 0), _section(it))
            for uid, it in sorted(found.items())
            for at in [it.get(b"INTERNALDATE")]
        ]

    async def content(self, uid: int, most_bytes: int) -> bytes:
        """The start of a mail, or nothing if the server cannot give it."""
        try:
            found = await self._do(self._client.fetch, [uid], [f"BODY.PEEK[]<0.{most_bytes}>"])
        except Trouble as trouble:
            if not _is_about_one_mail(trouble):
                raise
            return b""
        return _section(found.get(uid, {}))

    async def wait(self) -> None:
        """Return when the folder may have changed since `examine`."""
        client = self._client
        if not await self._do(client.has_capability, "IDLE"):
            await asyncio.sleep(POLL_SECONDS)
            return
        try:
            await self._do(client.idle)
        except Trouble as trouble:
            if "Unexpected IDLE response" not in str(trouble):
                raise
            # The server had news before it began to idle, which the library cannot go on from.
            await asyncio.sleep(REOPEN_SECONDS)
            await self.open()
            return
        if not await self._do(client.idle_check, 0):
            await _readable(client.socket().fileno(), IDLE_SECONDS)
        await self._do(client.idle_done)


def _is_about_one_mail(trouble: Trouble) -> bool:
    """RFC 5530 has codes for trouble that is the server's own, and will pass."""
    codes = "[UNAVAILABLE]", "[INUSE]", "[LIMIT]", "[THROTTLED]"
    return trouble.kind == "failed" and not any(code in str(trouble) for code in codes)


def _section(items: dict[bytes, Any]) -> bytes:
    return next((it or b"" for name, it in items.items() if name.startswith(b"BODY[")), b"")


async def _readable(descriptor: int, seconds: float) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, ready.set)
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await ready.wait()
    finally:
        loop.remove_reader(descriptor)
