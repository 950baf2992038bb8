"""Model calls and tool calls. They run on the event loop and go back to the Inbox as changes."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from pathlib import Path

from ..core import results
from ..core.compaction import Plan
from ..core.effects import AskModel, Order, RunTool
from ..core.engine import explain
from ..core.errors import Mistake, Refusal
from ..core.prices import price_of
from ..core.prompt import ModelError, Request
from ..core.rows import Turn
from ..core.rules.outcomes import Outcome, RecordAnswer, RecordResult, RecordSummary, RecordTrouble
from ..core.view import Disk
from ..core.world import Change
from ..models import base
from ..models.pool import Pool
from ..tools.base import OutsideTool, TurnWorkplace
from ..tools.outputs import bounded
from .door import Door
from .feed import Draft, Feed

log = logging.getLogger(__name__)

# Lets a tool that keeps its own time end first, and give what it has so far.
GRACE_SECONDS = 2


class Errands:
    def __init__(self, door: Door, feed: Feed, disk: Disk, models: Pool) -> None:
        self._door = door
        self._feed = feed
        self._disk = disk
        self._models = models
        self._loop = asyncio.get_running_loop()
        self._tasks: dict[int, asyncio.Task[None]] = {}

    def ask_model(self, order: AskModel, work: Request | Plan) -> None:
        self._start(order, lambda: self._ask_model(order, work))

    def run_tool(self, order: RunTool) -> None:
        self._start(order, lambda: self._run_tool(order))

    def land(self, outcome: Outcome) -> None:
        self._door.tell(outcome)

    def cancel(self, flight: int) -> None:
        if task := self._tasks.get(flight):
            task.cancel()
            task.add_done_callback(lambda _: self._tasks.pop(flight, None))

    async def close(self) -> None:
        tasks = list(self._tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._models.close()

    def _start(self, order: Order, work: Callable[[], Awaitable[Outcome]]) -> None:
        self._tasks[order.flight] = self._loop.create_task(self._fly(order, work))

    async def _fly(self, order: Order, work: Callable[[], Awaitable[Outcome]]) -> None:
        try:
            outcome = await work()
        except (Exception, SystemExit, asyncio.CancelledError) as fault:
            # A cancellation that we did not ask for is a bug too, and must not hang the Turn.
            if self._tasks[order.flight].cancelling():
                raise
            log.exception("a fault in a call of Turn %s", order.turn.id)
            outcome = _faulty(order, fault)
        del self._tasks[order.flight]
        self._door.tell(outcome)

    async def _ask_model(self, order: AskModel, work: Request | Plan) -> Outcome:
        turn, known = order.turn, order.home.settings.models
        choices = {
            name: known[name] for name in order.home.profiles[turn.bot].model_names(turn.role)
        }
        request = work.request if isinstance(work, Plan) else work
        is_heard = not (turn.assignment or isinstance(work, Plan))
        try:
            got = await self._models.answer(
                choices, request, lambda: self._drafting(turn) if is_heard else _unheard
            )
        except ModelError as error:
            return RecordTrouble(
                turn.id, order.flight, error.trouble, str(error), error.retry_after_seconds
            )
        paid = (
            turn.id,
            order.flight,
            got.model,
            got.usage,
            price_of(got.usage, known[got.model].prices),
        )
        if isinstance(work, Plan):
            return RecordSummary(*paid, work.summary_in(got.answer), work.kept)
        return RecordAnswer(*paid, got.answer)

    def _drafting(self, turn: Turn) -> base.Draft:
        starts = True

        def draft(text: str) -> None:
            nonlocal starts
            self._feed.publish(Draft(turn, text, starts))
            starts = False

        return draft

    async def _run_tool(self, order: RunTool) -> Outcome:
        turn, tool = order.turn, order.tool
        assert isinstance(tool, OutsideTool)
        place = TurnWorkplace(
            home=order.home,
            bot=turn.bot,
            conversation=turn.conversation,
            role=turn.role,
            workspace=Path(order.workspace),
            turn=turn,
            disk=self._disk,
        )
        seconds = place.profile.limits.tool_seconds
        try:
            async with asyncio.timeout(seconds + GRACE_SECONDS):
                place.workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
                result = await tool.run(place, order.arguments)
        except TimeoutError:
            result = {"error": f"timed out after {seconds:g} seconds; it may have partly run"}
        except Refusal as refusal:
            result = results.failure(refusal)
        except (Mistake, OSError) as error:
            result = {"error": str(error)}
        if not isinstance(result, Change):
            result = await bounded(place, result)
        return RecordResult(turn.id, order.flight, tool, result)


def _unheard(text: str) -> None:
    pass


def _faulty(order: Order, fault: BaseException) -> Outcome:
    if isinstance(order, RunTool):
        error = f"the tool failed with {type(fault).__name__}; it may have partly run"
        return RecordResult(order.turn.id, order.flight, order.tool, {"error": error})
    return RecordTrouble(order.turn.id, order.flight, "lasting", explain(fault))
