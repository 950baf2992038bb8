"""How a model call and a tool call are made. The actor that owns a call runs these."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import to_builtins

from ..core.agents.tools import PermissionTool
from ..core.assignments.rows import ASSIGNMENTS
from ..core.budgets.prices import price_of
from ..core.engine import explain
from ..core.errors import Mistake, Refusal
from ..core.kernel.reader import Disk
from ..core.kernel.world import Change
from ..core.prompt import ModelError, ModelRequest
from ..core.transcripts.compaction import CompactionPlan
from ..core.transcripts.transcript import Item
from ..core.turns import tool_results
from ..core.turns.effects import AskModel, Order, RunTool
from ..core.turns.outcomes import Outcome, RecordAnswer, RecordResult, RecordSummary, RecordTrouble
from ..core.turns.rows import Turn
from ..core.turns.stopping import RecordStoppedDraft
from ..models import base
from ..models.pool import Pool
from ..tools.base import OutsideTool, TurnWorkplace
from ..tools.builtin.outputs import bounded
from ..tools.sharing import Sharing
from .agent_calls import AgentCalls
from .event_bus import Draft, EventBus
from .ingress import Ingress

log = logging.getLogger(__name__)

# A tool with a timeout of its own gets this long to end and return its partial output.
GRACE_SECONDS = 2


class CallExecutor:
    def __init__(
        self,
        ingress: Ingress,
        event_bus: EventBus,
        disk: Disk,
        models: Pool,
        now: Callable[[], float],
    ) -> None:
        self._now = now
        self._ingress = ingress
        self._event_bus = event_bus
        self.disk = disk
        self._models = models
        self.sharing: Sharing | None = None
        self.agents = AgentCalls(event_bus, disk, now)
        self._cancelled: set[asyncio.Task[None]] = set()

    def report(self, outcome: Outcome) -> None:
        self._ingress.tell(outcome)

    def wait_at_close(self, task: "asyncio.Task[None]") -> None:
        """A cancelled call may take a moment to end its command, and can outlive its actor."""
        self._cancelled.add(task)
        task.add_done_callback(self._cancelled.discard)

    async def close(self) -> None:
        await asyncio.gather(*self._cancelled, return_exceptions=True)
        await self.agents.close()
        await self._models.close()

    async def ask_agent(self, order: AskModel, items: Sequence[Item], seq: int) -> Outcome:
        home, turn = order.home, order.turn
        own = self.disk.need(ASSIGNMENTS, turn.assignment).workspace
        place = self._place(
            order, str(home.path / own) if own else home.profile(turn.bot).workspace
        )
        return await self.agents.take_step(order, place, items, seq)

    async def ask_model(self, order: AskModel, work: ModelRequest | CompactionPlan) -> Outcome:
        turn, settings = order.turn, order.home.settings.models[order.turn.asking]
        request = work.request if isinstance(work, CompactionPlan) else work
        is_streamed = work is request and not turn.assignment and order.sending != "probe"
        streamed: list[str] = []
        try:
            model = await self._models.model(settings)
            answer, usage = await model.answer(
                request, self._drafting(turn, streamed) if is_streamed else _discard
            )
        except asyncio.CancelledError:
            if (text := "".join(streamed)).strip():
                self._ingress.tell(RecordStoppedDraft(turn.id, text))
            raise
        except ModelError as error:
            return RecordTrouble(
                turn.id,
                order.flight,
                trouble=error.trouble,
                message=str(error),
                retry_after_seconds=error.retry_after_seconds,
                usage=error.usage,
            )
        money = price_of(usage, settings.prices, self._now())
        if isinstance(work, CompactionPlan):
            return RecordSummary(
                turn.id,
                order.flight,
                model=turn.asking,
                usage=usage,
                money=money,
                summary=work.summary_in(answer),
                kept=work.kept,
            )
        return RecordAnswer(
            turn.id, order.flight, model=turn.asking, usage=usage, money=money, answer=answer
        )

    def _drafting(self, turn: Turn, streamed: list[str]) -> base.Draft:
        def draft(text: str) -> None:
            self._event_bus.publish(Draft(turn, text, starts=not streamed))
            streamed.append(text)

        return draft

    def _place(self, order: AskModel | RunTool, workspace: str) -> TurnWorkplace:
        turn = order.turn
        return TurnWorkplace(
            home=order.home,
            bot=turn.bot,
            conversation=turn.conversation,
            role=turn.role,
            workspace=Path(workspace),
            turn=turn,
            disk=self.disk,
            sharing=self.sharing,
        )

    async def run_tool(self, order: RunTool) -> Outcome:
        turn, tool, place = order.turn, order.tool, self._place(order, order.workspace)
        seconds = place.profile.limits.tool_seconds
        try:
            async with asyncio.timeout(seconds + GRACE_SECONDS):
                place.workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
                if isinstance(tool, PermissionTool):
                    result = await self.agents.allow(turn)
                else:
                    assert isinstance(tool, OutsideTool)
                    result = await tool.run(place, order.arguments)
        except TimeoutError:
            result = {"error": f"timed out after {seconds:g} seconds; it may have partly run"}
        except Refusal as refusal:
            result = tool_results.failure(refusal)
        except (Mistake, OSError) as error:
            result = {"error": str(error)}
        if isinstance(result, tool_results.WithImages):
            result = tool_results.WithImages(await bounded(place, result.result), result.images)
        elif not isinstance(result, Change):
            result = await bounded(place, _with_any_warning(place, result))
        return RecordResult(turn.id, order.flight, tool, result)


def _with_any_warning(place: TurnWorkplace, result: object) -> object:
    if not place.sharing or isinstance(result, tool_results.Instructions):
        return result
    warning = place.sharing.warning_for(place.workspace, place.turn.transcript)
    return {"workspace_missing": warning} | to_builtins(result) if warning else result


def _discard(text: str) -> None:
    pass


def outcome_of_fault(order: Order, fault: BaseException) -> Outcome:
    log.error("a fault in a call of Turn %s", order.turn.id, exc_info=fault)
    if isinstance(order, RunTool):
        error = f"the tool failed with {type(fault).__name__}; it may have partly run"
        return RecordResult(order.turn.id, order.flight, order.tool, {"error": error})
    return RecordTrouble(order.turn.id, order.flight, "lasting", explain(fault))
