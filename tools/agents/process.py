"""One process of an agent, in the sandbox, and the protocol's calls to it."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection
from msgspec import structs

from ... import __version__
from ...core.agents.settings import Agent
from ...core.errors import Refusal, not_set
from ...core.prompt import ModelError
from ...core.settings.tools import Sandbox, SandboxChoice
from ..base import Workplace
from ..sandbox import runner
from .events import Events

# An agent may start in a mode that edits unasked. Claude Code calls the mode that asks `default`.
ASKING_MODES = ("default", "ask")
AUTH_REQUIRED = -32000
LAST_WORDS_CHARACTERS = 1000
LAST_WORDS_SECONDS = 5


def credentials_of(agent: Agent) -> dict[str, str]:
    for source in agent.variables.values():
        if not os.environ.get(source):
            raise ModelError("lasting", f"the agent cannot start: {not_set(source)}")
    return {name: os.environ[source] for name, source in agent.variables.items()}


def _sandbox_for(place: Workplace, agent: Agent) -> SandboxChoice:
    choice = place.profile.sandbox
    sandbox = choice if isinstance(choice, Sandbox) else Sandbox()
    if choice == "none" or sandbox.network:
        return choice
    return structs.replace(sandbox, hosts=(*sandbox.hosts, *agent.hosts))


class AgentProcess:
    """Each of its calls raises ModelError if the agent refuses it or has ended."""

    def __init__(
        self, place: Workplace, agent: Agent, program: runner.Started, events: Events
    ) -> None:
        self._place = place
        self._agent = agent
        self._program = program
        self._events = events
        self._session = ""
        self.connection = Connection(self._handle, program.writer, program.reader)

    async def _handle(self, method: str, params: Any, is_notification: bool) -> object:
        if method == "session/request_permission":
            return await self._events.on_request(params)
        if method == "session/update":
            self._events.on_update(params["update"])
        elif not is_notification:
            # The agent is offered no files or terminals of ours, which are outside its sandbox.
            raise RequestError.method_not_found(method)
        return None

    async def open_session(self, known: str) -> str:
        """Load the known session if the agent can, or else begin one. Gives the session's id."""
        hello = await self._call(
            "initialize",
            protocolVersion=PROTOCOL_VERSION,
            clientCapabilities={},
            clientInfo={"name": "wakeful", "version": __version__},
        )
        where: dict[str, Any] = {"cwd": os.path.realpath(self._place.workspace), "mcpServers": []}
        opened: dict[str, Any] = {}
        if known and hello.get("agentCapabilities", {}).get("loadSession"):
            # A session that was killed early may never have been saved.
            with suppress(ModelError):
                opened = await self._call("session/load", sessionId=known, **where)
                self._session = known
        if not self._session:
            opened = await self._call("session/new", **where)
            self._session = str(opened["sessionId"])
        offered = {it.get("id") for it in (opened.get("modes") or {}).get("availableModes", ())}
        if mode := self._agent.mode or next((it for it in ASKING_MODES if it in offered), ""):
            await self._call("session/set_mode", sessionId=self._session, modeId=mode)
        return self._session

    async def prompt(self, text: str) -> dict[str, Any]:
        blocks = [{"type": "text", "text": text}]
        return await self._call("session/prompt", sessionId=self._session, prompt=blocks)

    async def cancel(self) -> None:
        # Uvloop raises RuntimeError for a stream that has closed.
        with suppress(ConnectionError, RuntimeError):
            await self.connection.send_notification("session/cancel", {"sessionId": self._session})

    async def _call(self, method: str, **params: object) -> dict[str, Any]:
        try:
            return await self.connection.send_request(method, params) or {}
        except RequestError as error:
            is_lasting = error.code == AUTH_REQUIRED
            said = f"answered {method} with: {error} {error.data or ''}"
        except (ConnectionError, RuntimeError):
            is_lasting, said = False, await self._last_words()
        if refused := ", ".join(self._program.refused_hosts):
            said += f" The sandbox refused {refused}; list what it needs under `agent.hosts`."
        message = self._events.blanked(f"the agent `{self._agent.command[0]}` {said}".strip())
        # An agent that cannot even open a session will not do better the next time.
        raise ModelError(
            "lasting" if is_lasting or method != "session/prompt" else "passing", message
        )

    async def _last_words(self) -> str:
        ended = self._program.ended
        await asyncio.wait([ended], timeout=LAST_WORDS_SECONDS)
        if not ended.done():
            return "closed its output."
        try:
            result = ended.result()
        except (Refusal, OSError) as error:
            return f"could not start: {error}"
        return f"exited with {result.exit_code}: {result.output[-LAST_WORDS_CHARACTERS:].strip()}"


@asynccontextmanager
async def started(
    place: Workplace, agent: Agent, agents_home: Path, events: Events
) -> AsyncIterator[AgentProcess]:
    async with runner.start(
        place,
        agent.command,
        sandbox=_sandbox_for(place, agent),
        env=agent.env,
        credentials=credentials_of(agent),
        lasting_home=agents_home,
    ) as program:
        process = AgentProcess(place, agent, program, events)
        try:
            yield process
        finally:
            with suppress(ConnectionError, RuntimeError):
                await process.connection.close()
