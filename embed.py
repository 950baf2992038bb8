"""For programs: run a Host inside your own process, or try a profile on a scripted model."""

import asyncio
import shutil
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, TypeVar, get_args

from msgspec.structs import replace

from .core.approvals.grants import RevokeGrant
from .core.approvals.rows import APPROVALS, GRANTS, Scope, approvals_index, grants_index
from .core.approvals.rules import DecideApproval
from .core.approvals.views import ApprovalView, GrantView, show_approval, show_grant
from .core.assignments.rows import ASSIGNMENTS, assignments_index
from .core.assignments.views import AssignmentView, show_assignment
from .core.conversations.facts import MessageSent
from .core.conversations.rows import messages_index
from .core.conversations.rules import BotSpoke
from .core.conversations.views import MessageView, show_message
from .core.errors import Mistake, Refusal
from .core.kernel import ids
from .core.kernel.caller import THE_OWNER
from .core.kernel.operation import Operation
from .core.kernel.reader import Reader
from .core.kernel.row import R
from .core.kernel.table import Table
from .core.kernel.times import moment
from .core.kernel.vocabulary import DM, ApprovalState, SourceState
from .core.lifecycle.rules import CheckActivity, HostActivity
from .core.prompt import Answer, ModelError, ModelRequest, Usage
from .core.sources.rules import Admit
from .core.sources.tables import SOURCES, sources_index
from .core.sources.views import SourceView, show_source
from .core.turns.tables import TURNS, turns_index
from .core.turns.views import TurnView, show_turn
from .gateway.site import Site
from .host import Host, load
from .models.base import Draft
from .models.scripted import Ask, Script, ScriptedModel, call, say
from .tools.skills.folders import own_folder

__all__ = [
    "Answer",
    "Ask",
    "Embedded",
    "Mistake",
    "ModelError",
    "Refusal",
    "Rehearsal",
    "call",
    "open_host",
    "rehearse",
    "say",
]

T = TypeVar("T")

POLL_SECONDS = 0.001
SMALLEST_STEP_SECONDS = 0.001


class Embedded:
    """A running Host. It acts as the owner does through the API, and gives the same things."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._spoke: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        site.event_bus.listen(BotSpoke, self._wake_waiter)

    @property
    def url(self) -> str:
        """Where its API and console are; empty unless it listens."""
        return self._site.url

    def send(self, bot: str, text: str, *, key: str = "") -> Awaitable[SourceView]:
        """Admit a message in `dm`. Gives the Source once it is on disk."""
        return self._submit(Admit.message(bot, text, by=THE_OWNER), key)

    def event(self, bot: str, topic: str, text: str, *, key: str = "") -> Awaitable[SourceView]:
        return self._submit(Admit.event(bot, topic, text, by=THE_OWNER), key)

    def _submit(self, operation: Operation, key: str = "") -> Awaitable[Any]:
        return self._site.ingress.submit(operation, key and f"{operation.by.name}/{key}")

    def decide(
        self,
        approval_id: str,
        decision: Literal["allow", "deny"],
        reason: str = "",
        *,
        scope: Scope = "once",
    ) -> Awaitable[ApprovalView]:
        if decision not in ("allow", "deny"):
            raise Refusal("invalid", f"a decision is 'allow' or 'deny', not {decision!r}")
        if scope not in get_args(Scope):
            raise Refusal("invalid", f"a scope is 'once', 'assignment' or 'always', not {scope!r}")
        return self._submit(DecideApproval(approval_id, decision, reason, scope, by=THE_OWNER))

    def revoke(self, grant_id: str) -> Awaitable[GrantView]:
        return self._submit(RevokeGrant(grant_id, by=THE_OWNER))

    async def next_message(self, bot: str, after: str) -> MessageView:
        """The first message from the bot or the Host in `dm` after that Source or message."""
        self._site.profile(bot)
        seq = ids.parse(ids.MESSAGE if after.startswith(ids.MESSAGE) else ids.SOURCE, after)
        index, spoke = messages_index(bot, DM), self._spoke[bot]
        while (message := self._first_message(index, seq)) is None:
            spoke.clear()
            await spoke.wait()
        return message

    def _first_message(self, index: str, after: int) -> MessageView | None:
        """Apart from the wait, so that a caller who waits keeps no old Facts in memory."""
        recent = self._site.actors.progress.recent
        reader = recent if after >= recent.since else self._site.disk
        for listed in reader.walk(index, after):
            if isinstance((record := reader.record(listed)).fact, MessageSent):
                return show_message(record)
        return None

    def _wake_waiter(self, said: BotSpoke) -> None:
        if said.bot in self._spoke:
            self._spoke[said.bot].set()

    def messages(self, bot: str, conversation: str = DM) -> list[MessageView]:
        self._site.profile(bot)
        disk = self._site.disk
        seqs = disk.walk(messages_index(bot, conversation))
        return [show_message(disk.record(seq)) for seq in seqs]

    def inbox(self, bot: str, state: SourceState | None = None) -> list[SourceView]:
        self._site.profile(bot)
        indexes = [sources_index(bot, it) for it in ([state] if state else get_args(SourceState))]
        return self._list(SOURCES, indexes, show_source)

    def turns(self, bot: str) -> list[TurnView]:
        self._site.profile(bot)
        return self._list(TURNS, [turns_index(bot)], show_turn)

    def assignments(self, bot: str) -> list[AssignmentView]:
        self._site.profile(bot)
        return self._list(ASSIGNMENTS, [assignments_index(bot)], show_assignment)

    def approvals(self, state: ApprovalState = "pending") -> list[ApprovalView]:
        return self._list(APPROVALS, [approvals_index(state)], show_approval)

    def grants(self) -> list[GrantView]:
        return self._list(GRANTS, [grants_index("active")], show_grant)

    def _list(self, table: Table[R], indexes: list[str], show: Callable[[Reader, R], T]) -> list[T]:
        with self._site.disk.snapshot() as reader:
            found = sorted(id for index in indexes for id in reader.walk(index))
            return [show(reader, reader.need(table, id)) for id in found]


@asynccontextmanager
async def open_host(
    home: str | Path, *, listen: bool = False, script: Script | None = None
) -> AsyncIterator[Embedded]:
    """Run a home's Host on the running loop. With a `script`, that stands in for every model."""
    loaded = load(Path(home).expanduser())
    host = Host(loaded, connect=lambda _: ScriptedModel(script)) if script else Host(loaded)
    async with host.running(listen=listen) as site:
        yield Embedded(site)


class SettableClock:
    def __init__(self, now: float) -> None:
        self.now = now


class ErrorKeepingModel(ScriptedModel):
    """A scripted model that keeps the script's own errors, which the Host would only log."""

    def __init__(self, script: Script) -> None:
        super().__init__(script)
        self.errors: list[Exception] = []

    async def answer(self, request: ModelRequest, draft: Draft) -> tuple[Answer, Usage]:
        try:
            return await super().answer(request, draft)
        except Exception as error:
            if not isinstance(error, ModelError):
                self.errors.append(error)
            raise


class Rehearsal(Embedded):
    """A Host whose clock stands still until you move it."""

    def __init__(self, site: Site, clock: SettableClock, model: ErrorKeepingModel) -> None:
        super().__init__(site)
        self._model = model
        self._clock = clock

    @property
    def now(self) -> datetime:
        return moment(self._clock.now)

    async def settle(self) -> None:
        """Wait until no model call or tool call is under way, and none is owed."""
        await self._settled()

    async def advance(self, seconds: float) -> None:
        """Move the clock on. Each timer on the way fires at its own time, and is settled."""
        end = self._clock.now + seconds
        while (due := await self._settled()) is not None and due <= end:
            self._clock.now = max(due, self._clock.now + SMALLEST_STEP_SECONDS)
        self._clock.now = max(end, self._clock.now)

    async def _settled(self) -> float | None:
        """Wait until no work is under way, and return the time at which the next timer is due."""
        ingress = self._site.ingress
        while True:
            activity: HostActivity = await ingress.ask(CheckActivity())
            if self._model.errors:
                raise self._model.errors.pop(0)
            if not activity.is_busy:
                return activity.next_due
            await asyncio.sleep(POLL_SECONDS)


@asynccontextmanager
async def rehearse(
    home: str | Path, script: Script, *, start: datetime | None = None
) -> AsyncIterator[Rehearsal]:
    """Run a copy of a home's settings on a scripted model and a fresh journal.

    Nothing in the home changes. Each bot gets an empty workspace, and no channel or MCP server.
    The script plays an outside agent too, as it would a model.
    """
    real, clock = (
        Path(home).expanduser(),
        SettableClock(start.timestamp() if start else time.time()),
    )
    loaded = load(real)
    with TemporaryDirectory(prefix="wakeful-") as folder:
        path = Path(folder)
        for name in ("skills", "memory"):
            if (real / name).is_dir():
                shutil.copytree(real / name, path / name)
        for bot in loaded.profiles:
            if (own := own_folder(loaded, bot)).is_dir():
                shutil.copytree(own, path / own.relative_to(loaded.path))
        profiles = {
            bot: replace(
                it, workspace=str(path / "workspaces" / bot), channels={}, mcp={}, hooks={}
            )
            for bot, it in loaded.profiles.items()
        }
        models = {
            name: replace(it, provider="openai", agent=None) if it.agent else it
            for name, it in loaded.settings.models.items()
        }
        settings = replace(loaded.settings, hooks_listen=None, models=models)
        copy = replace(loaded, path=path, settings=settings, profiles=profiles)
        model = ErrorKeepingModel(script)
        host = Host(copy, connect=lambda _: model, now=lambda: clock.now)
        async with host.running(listen=False) as site:
            yield Rehearsal(site, clock, model)
