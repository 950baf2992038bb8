"""The ways to an MCP server: a process of its own, or streamable HTTP."""

import asyncio
import json
import os
import socket
from collections import deque
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import anyio
import httpx2
from mcp.client._transport import Transport, TransportStreams
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from ...core.errors import Mistake, not_set
from ...core.settings.home import Home
from ...core.settings.tools import VARIABLE
from ..base import Workplace
from ..sandbox import runner as sandbox
from .oauth import auth_for
from .sandboxed import streams_to

_KEPT_STDERR_BYTES = 16 << 10
_SHOWN_STDERR_CHARS = 400
_MAX_EVENT_BYTES = 16 << 20
_SHORTEST_SECRET_CHARS = 6  # hiding a shorter value would garble ordinary text

# The SDK makes the server a process group. Its stderr is a socket to which the Host never writes,
# so a read of it ends when the Host closes it or is killed; the watcher then ends the group.
_TETHER = """
( (read -r _ <&2; trap '' TERM; kill -s TERM -- -$$; sleep 2; kill -s KILL -- -$$) >/dev/null & )
exec "$@"
"""


class McpTransport:
    """One try at reaching a server: its transport, its secrets, and what it last complained of."""

    def __init__(self, home: Home, bot: str, name: str) -> None:
        self._where = home, bot, name
        self._entry = entry = home.profiles[bot].mcp[name]
        self._secrets = {name: os.environ.get(name, "") for name in entry.secret_names}
        self._tokens: deque[str] = deque(maxlen=2)
        self._stderr = b""
        self._status = 0
        self._refused_hosts: dict[str, bool] = {}

    def transport(self) -> Transport:
        for name, value in self._secrets.items():
            if not value.strip():
                raise Mistake(not_set(name))
        if self._entry.url:
            return self._http(self._entry.url)
        return self._process() if self._entry.sandbox == "none" else self._in_sandbox()

    def hidden(self, text: str) -> str:
        """`text` without the secrets that this server was given."""
        secrets = [value.strip() for value in (*self._secrets.values(), *self._tokens)]
        if self._entry.url:  # a header's value may be `Scheme credential`
            secrets += [value.rpartition(" ")[2] for value in secrets]
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET_CHARS:
                text = text.replace(secret, "[secret]").replace(
                    json.dumps(secret)[1:-1], "[secret]"
                )
        return text

    def evidence(self) -> str:
        """Describe what the server last printed or answered, since the SDK's error says little."""
        if self._status in (401, 403) and not self._entry.signs_in:
            return f" (HTTP {self._status}: check its `token_env` or `headers_env`)"
        if self._status >= 400:
            return f" (HTTP {self._status})"
        said = " ".join(self.hidden(self._stderr.decode(errors="replace")).split())
        printable = "".join(filter(str.isprintable, said[-_SHOWN_STDERR_CHARS:]))
        return f" (its last output: {printable})" if printable else ""

    def refusals(self) -> str:
        """A line for a result, naming the hosts that were refused since the last one."""
        hosts, setting = ", ".join(self._refused_hosts), f"mcp.{self._where[2]}.sandbox.hosts"
        self._refused_hosts.clear()
        return hosts and f"\n[The sandbox refused {hosts}. The owner lists hosts in `{setting}`.]"

    def _environment(self) -> dict[str, str]:
        env = {
            name: VARIABLE.sub(lambda found: self._secrets[found[1]], value)
            for name, value in self._entry.env.items()
        }
        return env | {name: self._secrets[ours] for name, ours in self._entry.variables.items()}

    @asynccontextmanager
    async def _in_sandbox(self) -> AsyncIterator[TransportStreams]:
        home, bot, _ = self._where
        workspace = Path(home.profiles[bot].workspace)
        workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
        place = Workplace(home=home, bot=bot, conversation="", role="worker", workspace=workspace)
        starting = sandbox.start(
            place, self._entry.command, sandbox=self._entry.sandbox, env=self._environment()
        )
        running = AsyncExitStack()
        program = await running.enter_async_context(starting)
        self._refused_hosts = program.refused_hosts
        try:
            async with streams_to(program, self._keep_stderr) as streams:
                yield streams
        finally:
            # A connection is closed by cancelling it, which must not cut its server's end short.
            with anyio.CancelScope(shield=True):
                await running.aclose()

    @asynccontextmanager
    async def _process(self) -> AsyncIterator[TransportStreams]:
        # The server does not start in the workspace, where it could run a model's file outside the
        # sandbox.
        parameters = StdioServerParameters(
            command="/bin/sh",
            args=["-c", _TETHER, "sh", *self._entry.command],
            env=self._environment(),
            cwd=self._where[0].path,
        )
        loop = asyncio.get_running_loop()
        ours, theirs = socket.socketpair()
        with ours, theirs, theirs.makefile("w") as stderr:
            ours.setblocking(False)
            loop.add_reader(ours.fileno(), self._take_stderr, ours)
            try:
                async with stdio_client(parameters, stderr) as streams:
                    yield streams
            finally:
                self._take_stderr(ours)
                loop.remove_reader(ours.fileno())

    def _keep_stderr(self, data: bytes) -> None:
        self._stderr = (self._stderr + data)[-_KEPT_STDERR_BYTES:]

    def _take_stderr(self, ours: socket.socket) -> None:
        with suppress(BlockingIOError):
            data = ours.recv(1 << 18)
            self._keep_stderr(data)
            if not data:
                asyncio.get_running_loop().remove_reader(ours.fileno())

    @asynccontextmanager
    async def _http(self, url: str) -> AsyncIterator[TransportStreams]:
        secrets = {name: value.strip() for name, value in self._secrets.items()}
        for name, value in secrets.items():
            if not (value.isascii() and value.isprintable()):
                raise Mistake(f"{name} holds a character that cannot be sent in a header")
        headers = {header: secrets[name] for header, name in self._entry.headers_env.items()}
        if self._entry.token_env:
            headers["Authorization"] = f"Bearer {secrets[self._entry.token_env]}"
        async with (
            # Every request has a deadline of ours, so the client needs none.
            httpx2.AsyncClient(
                headers=headers,
                auth=auth_for(*self._where) if self._entry.signs_in else None,
                timeout=None,
                event_hooks={"response": [self._take_status]},
            ) as client,
            streamable_http_client(
                url,
                http_client=client,
                max_sse_event_size=_MAX_EVENT_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    async def _take_status(self, response: httpx2.Response) -> None:
        token = response.request.headers.get("Authorization")
        if token and token not in self._tokens:
            self._tokens.append(token)
        if response.request.method == "POST":
            self._status = response.status_code
