"""An agent's work in one Turn. Its process may end and be started again; its session goes on."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import AsyncExitStack

from msgspec import convert
from msgspec.structs import replace

from ...core.agents import answers, prompts
from ...core.agents.tools import NOT_DELIVERED
from ...core.model_calls.settings import ModelSettings
from ...core.prompt import Answer, ModelError
from ...core.transcripts.transcript import Item
from ...core.turns.tool_calls import OUTCOME_UNKNOWN
from ..base import TurnWorkplace
from . import process
from .events import AgentFailed, Done, Ended, Event, Events, PermissionAsked
from .folders import AgentFolder, SavedSession
from .meter import Meter, ReportedUsage

# How long an agent has to end its prompt, save its session and report its use, before it is killed.
CANCEL_SECONDS = 3


class AgentSession:
    def __init__(self, place: TurnWorkplace, settings: ModelSettings, since: int) -> None:
        assert settings.agent
        self.turn, self.settings, self.agent = place.turn.id, settings, settings.agent
        self._folder = AgentFolder(place.home.path, place.turn.assignment)
        self._saved = self._folder.read() or SavedSession(since)
        self.meter = Meter(self._saved.cost)
        secrets = [os.environ.get(name, "").strip() for name in self.agent.variables.values()]
        self._events = Events(self.meter, secrets, place.profile.limits.tool_output_bytes)
        self._process: process.AgentProcess | None = None
        self._running = AsyncExitStack()
        self._prompting: asyncio.Task[None] | None = None
        self._stopping: asyncio.Task[None] | None = None
        # The request for permission that the Turn's open call stands for.
        self._asked: PermissionAsked | None = None
        # The last record of the transcript that the agent was told of.
        self._told = 0

    async def next_answer(self, place: TurnWorkplace, system: str, items: Sequence[Item]) -> Answer:
        """Let the agent go on until it has made a call, asks for one, or has finished."""
        events = self._events
        if (asked := self._take_asked()) and not asked.reply.done():
            # The Turn went on without running it, so it was denied.
            asked.reply.set_result(False)
        while True:
            await self._wait_until_stopped()
            news = prompts.news(items, self._told) if self._told else ""
            if not events.is_prompting and not events.waiting:
                await self._prompt(place, system, items, news)
                news = ""
            elif news:
                # A prompt cannot be added to, so it is ended, and the next one has the news.
                await self._interrupt()
            match event := await self._next_event():
                case Done():
                    return answers.having_done(event.text, event.id, event.action)
                case PermissionAsked() if not event.reply.done():
                    self._asked = event
                    return answers.asking(event.text, event.id, event.action)
                case Ended(was_interrupted=False) if not news:
                    await self._save(cost=self.meter.cost)
                    ways = answers.transitions_of(place.disk, place.home, place.turn.assignment)
                    id = f"end-{items[-1].record.seq}"
                    return answers.closing(event.text, id, event.stop_reason, ways)
                case AgentFailed():
                    raise ModelError(event.trouble, event.message)

    async def allow(self) -> object:
        """Let the agent make the call that it asked for, and give what it reports of that."""
        events, asked = self._events, self._take_asked()
        if not asked or asked.reply.done():
            return NOT_DELIVERED
        asked.reply.set_result(True)
        while not (result := events.result_of(asked.id)):
            if not events.is_prompting:
                return {"error": OUTCOME_UNKNOWN}
            if any(isinstance(event, PermissionAsked) for event in events.waiting):
                # It may run nothing until all of its requests are answered.
                events.report_later(asked.id)
                return {"status": "in_progress"}
            events.heard.clear()
            await events.heard.wait()
        return result

    def stop(self) -> None:
        """Begin to end its process. What it has reported meanwhile is kept for the next step."""
        if self._process and not self._stopping:
            self._stopping = asyncio.create_task(self._stop())

    async def close(self) -> None:
        self.stop()
        await self._wait_until_stopped()

    async def _wait_until_stopped(self) -> None:
        if self._stopping:
            await asyncio.shield(self._stopping)

    async def _stop(self) -> None:
        try:
            if self._prompting and self._events.is_prompting:
                self._events.is_interrupted = True
                self._events.cancel_requests()
                cancelling = asyncio.create_task(self._process.cancel()) if self._process else None
                await asyncio.wait([self._prompting], timeout=CANCEL_SECONDS)
                for task in filter(None, (cancelling, self._prompting)):
                    task.cancel()
            await self._running.aclose()
        finally:
            self._process = self._stopping = None

    def _take_asked(self) -> PermissionAsked | None:
        asked, self._asked = self._asked, None
        return asked

    async def _interrupt(self) -> None:
        events = self._events
        if self._process and events.is_prompting and not events.is_interrupted:
            events.is_interrupted = True
            events.cancel_requests()
            await self._process.cancel()

    async def _next_event(self) -> Event:
        events = self._events
        async with asyncio.timeout(None) as silence:
            while not events.waiting:
                if not events.is_prompting:
                    return Ended("", "cancelled", was_interrupted=True)
                silence.reschedule(
                    asyncio.get_running_loop().time() + self.settings.timeout_seconds
                )
                events.heard.clear()
                await events.heard.wait()
        return events.waiting.popleft()

    async def _prompt(
        self, place: TurnWorkplace, system: str, items: Sequence[Item], news: str
    ) -> None:
        closing = prompts.last_closing(items)
        if not self._process:
            news = await self._start(place, system, items, closing)
        await self._save(prompted_after=closing)
        if not self._process or self._stopping:
            return
        self._told = items[-1].record.seq
        self._events.is_prompting, self._events.is_interrupted = True, False
        self._prompting = asyncio.create_task(self._await_end(self._process, news or prompts.GO_ON))

    async def _start(
        self, place: TurnWorkplace, system: str, items: Sequence[Item], closing: int
    ) -> str:
        """Start the process, and give all that its session lacks."""
        before = self._saved
        await self._save()
        await asyncio.to_thread(self._folder.write_files, self.agent.files)
        place.workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._process = await self._running.enter_async_context(
            process.started(place, self.agent, self._folder.agents_home, self._events)
        )
        async with asyncio.timeout(self.settings.timeout_seconds):
            session = await self._process.open_session(before.session)
        if session != before.session:
            self._saved, self.meter.cost = replace(before, session=session, cost=0), 0
        is_loaded = session == before.session
        if is_loaded and before.prompted_after != closing:
            return prompts.news(items, closing)
        # An interrupted prompt may be missing from the session, so all of it is said again.
        after = closing if is_loaded else 0
        parts = ["" if after else system, prompts.news(items, after, recalls_steps=True)]
        if is_loaded:
            parts.append(prompts.INTERRUPTED)
        elif before.session or any(isinstance(item.entry, Answer) for item in items):
            parts.append(prompts.NEW_SESSION)
        return "\n\n".join(filter(None, parts))

    async def _save(self, **changes: object) -> None:
        self._saved = replace(self._saved, **changes)
        await asyncio.to_thread(self._folder.save, self._saved)

    async def _await_end(self, running: process.AgentProcess, text: str) -> None:
        events, usage = self._events, None
        try:
            response = await running.prompt(text)
            usage = convert(response.get("usage"), ReportedUsage | None)
            events.end_prompt(str(response.get("stopReason")))
        except (ModelError, ValueError) as error:
            if events.is_interrupted:
                self.stop()
            else:
                events.add(AgentFailed(getattr(error, "trouble", "lasting"), str(error)))
        finally:
            self.meter.end_prompt(usage)
            events.is_prompting = False
            events.cancel_requests()
            events.heard.set()
