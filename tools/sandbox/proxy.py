"""The HTTP proxy through which a sandbox reaches its listed hosts, and no others.

Each command has its own. It listens on the sandbox's private loopback, on a socket that the reaper
makes there and hands over, so nothing else on the machine can use it.
"""

import asyncio
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing, suppress
from urllib.parse import urlsplit

from ..addresses import is_public

# This is below the ports that the kernel hands out, and no common server's default.
PORT = 23128
MAX_CONNECTIONS = 64
MAX_REFUSED = 20
_OPENING_SECONDS = 30
_CHUNK_BYTES = 1 << 16
_USUAL_PORTS = (80, 443)
_OWN_NAMES = ("localhost", "127.0.0.1", "::1")
_NOT_PASSED_ON = ("host", "connection", "keep-alive", "proxy-connection", "proxy-authorization")


class _Declined(Exception):
    def __init__(self, status: str, why: str) -> None:
        body = f"wakeful: {why}\n"
        head = f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n"
        self.answer = (head + body).encode("ascii", "replace")


def _split(entry: str) -> tuple[str, int | None]:
    """An entry's name as a client sends it, and its port if it has one."""
    name, colon, port = entry.rpartition(":")
    if not (colon and port.isdigit() and (":" not in name or name.endswith("]"))):
        name, port = entry, ""
    name = name.strip("[]").rstrip(".").lower()
    with suppress(UnicodeError):
        name = name.encode("idna").decode()
    return name, int(port) if port else None


def _matches(entry: str, host: str, port: int) -> bool:
    name, only_port = _split(entry)
    named = host.endswith(name[1:]) if name.startswith("*") else host == name
    return named and only_port in (None, port)


def _spelling(name: str, port: int | None) -> str:
    host = f"[{name}]" if ":" in name else name
    return host if port in (None, *_USUAL_PORTS) else f"{host}:{port}"


def spelled(entry: str) -> str:
    """The one spelling of a host that a model asks for, which is what a grant covers."""
    return _spelling(*_split(entry))


def _endpoints(asked: str) -> list[tuple[str, int]]:
    name, port = _split(spelled(asked))
    return [(name, it) for it in ((port,) if port else _USUAL_PORTS)]


def is_listed(asked: str, listed: Sequence[str]) -> bool:
    """Whether `listed` already lets a command reach all that asking for this host would."""
    return all(any(_matches(entry, *it) for entry in listed) for it in _endpoints(asked))


class Proxy:
    """`listed` hosts are the profile's, and `asked` ones were approved for this command.

    As with `web_fetch`, only a host that the profile names in full may have a private address.
    """

    def __init__(
        self, listed: Sequence[str], asked: Sequence[str], refused: dict[str, bool]
    ) -> None:
        self._hosts = (
            *listed,
            *(f"[{name}]:{port}" for it in asked for name, port in _endpoints(it)),
        )
        self._trusted = [entry for entry in listed if not entry.startswith("*")]
        # For each host that was refused, whether that was for its private address.
        self.refused = refused

    def environment(self) -> dict[str, str]:
        url = f"http://127.0.0.1:{PORT}"
        listed = {_split(entry)[0] for entry in self._trusted}
        own = ",".join(name for name in _OWN_NAMES if name not in listed)
        # Curl reads only the lower-case `http_proxy`, and some programs only the upper-case names.
        env = {"http_proxy": url, "https_proxy": url, "no_proxy": own}
        return env | {name.upper(): it for name, it in env.items()} | {"NODE_USE_ENV_PROXY": "1"}

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[int]:
        """Yields the descriptor over which the reaper is to send the listening socket."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            task = asyncio.create_task(self._listen(ours))
            try:
                yield theirs.fileno()
            finally:
                task.cancel()
                await asyncio.wait([task])

    async def _listen(self, handover: socket.socket) -> None:
        await _readable(handover)
        with socket.socket(fileno=socket.recv_fds(handover, 1, 1)[1][0]) as listener:
            listener.set_inheritable(False)
            listener.setblocking(False)
            # Further clients wait in the kernel, so a command cannot use up the Host's descriptors.
            slots = asyncio.Semaphore(MAX_CONNECTIONS)
            async with asyncio.TaskGroup() as clients:
                while await slots.acquire():
                    await _readable(listener)
                    task = clients.create_task(self._serve(listener))
                    task.add_done_callback(lambda _: slots.release())

    async def _serve(self, listener: socket.socket) -> None:
        with suppress(OSError, EOFError, asyncio.LimitOverrunError):
            reader, writer = await asyncio.open_connection(sock=listener.accept()[0])
            try:
                async with asyncio.timeout(_OPENING_SECONDS):
                    host, port, head = _request(await reader.readuntil(b"\r\n\r\n"))
                    far_reader, far_writer = await self._connect(host, port)
                with closing(far_writer):
                    far_writer.write(head)
                    writer.write(b"" if head else b"HTTP/1.1 200 Connection established\r\n\r\n")
                    sending = asyncio.create_task(_copy(reader, far_writer))
                    try:
                        await _copy(far_reader, writer)
                    finally:
                        sending.cancel()
            except _Declined as declined:
                writer.write(declined.answer)
            finally:
                writer.close()

    async def _connect(
        self, host: str, port: int
    ) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        # A name that is not listed is not even looked up, since a look-up can carry data out.
        if not any(_matches(entry, host, port) for entry in self._hosts):
            raise self._refuse(host, port, is_private=False)
        is_trusted = any(_matches(entry, host, port) for entry in self._trusted)
        try:
            addresses = [it for it in await resolve(host) if is_trusted or is_public(it)]
        except (OSError, UnicodeError):
            raise _Declined("502 Bad Gateway", f"the name {host} is not found") from None
        if not addresses:
            raise self._refuse(host, port, is_private=True)
        for address in addresses:
            # This is the very address that was checked, so no later look-up can differ.
            with suppress(OSError):
                async with asyncio.timeout(_OPENING_SECONDS / (len(addresses[:4]) + 1)):
                    return await asyncio.open_connection(address, port)
        raise _Declined("502 Bad Gateway", f"{host} does not answer on port {port}")

    def _refuse(self, host: str, port: int, *, is_private: bool) -> _Declined:
        name = _spelling(host, port)
        if len(self.refused) < MAX_REFUSED:
            self.refused[name] = is_private
        why = "is not on the public internet" if is_private else "is not one of the sandbox's hosts"
        return _Declined("403 Forbidden", f"{name} {why}")


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


def _request(head: bytes) -> tuple[str, int, bytes]:
    """The host, the port, and the head to send there, which is empty for a tunnel."""
    first, *headers = head.decode("latin-1").split("\r\n")[:-2]
    try:
        method, target, version = first.split(" ")
        url = urlsplit(f"http://{target}" if method == "CONNECT" else target)
        host, port = (url.hostname or "").rstrip("."), url.port or 80
        is_name = 0 < len(host) < 254 and all(it.isalnum() or it in ".-_:" for it in host)
        if url.scheme != "http" or not (is_name and host.isascii()):
            raise ValueError(target)
    except ValueError:
        raise _Declined("400 Bad Request", "this proxy takes CONNECT and http:// URLs") from None
    if method == "CONNECT":
        return host, port, b""
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    # The connection ends with the answer, since the client's next request may be for another host.
    lines = [f"{method} {path} {version}", f"Host: {url.netloc.rpartition('@')[2]}"]
    lines += [it for it in headers if it.partition(":")[0].lower() not in _NOT_PASSED_ON]
    return host, port, "\r\n".join([*lines, "Connection: close", "", ""]).encode("latin-1")


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while chunk := await reader.read(_CHUNK_BYTES):
            writer.write(chunk)
            await writer.drain()
        writer.write_eof()
    # Uvloop raises RuntimeError for a write to a connection that has closed.
    except (OSError, RuntimeError):
        writer.close()


async def _readable(source: socket.socket) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(source.fileno(), ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(source.fileno())
