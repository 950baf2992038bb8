"""Temporal, with the client and the worker in one process so that tasks start eagerly."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any
from uuid import uuid4

from temporalio import activity, workflow
from temporalio.client import Client, WorkflowHandle
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from .shape import MESSAGE, STEPS, Bots, model

QUEUE = "bots"
STEP_TIMEOUT = timedelta(seconds=60)


@activity.defn
async def ask(step: str, text: str) -> str:
    return model(step, text)


@workflow.defn
class Wake:
    """The message is durable once the workflow starts, so a local activity may call the model."""

    @workflow.run
    async def run(self, text: str) -> str:
        return await workflow.execute_local_activity(
            ask, args=[STEPS[0], text], start_to_close_timeout=STEP_TIMEOUT
        )


@workflow.defn
class RoundTrip:
    """Local activities would be recorded together at the end, so a crash would repeat them all."""

    @workflow.run
    async def run(self, text: str) -> str:
        for step in STEPS:
            text = await workflow.execute_activity(
                ask, args=[step, text], start_to_close_timeout=STEP_TIMEOUT
            )
        return text


@asynccontextmanager
async def bots(address: str) -> AsyncIterator[Bots]:
    runtime = Runtime(telemetry=TelemetryConfig(), worker_heartbeat_interval=None)
    client = await Client.connect(address, runtime=runtime)
    inboxes: dict[int, WorkflowHandle[Any, str]] = {}

    async def admit(bot: int) -> None:
        if bot not in inboxes:
            # Nothing serves this queue, so admissions have the cores.
            inboxes[bot] = await client.start_workflow(
                Wake.run, MESSAGE, id=f"inbox-{bot}", task_queue="unserved"
            )
        await inboxes[bot].signal("message", MESSAGE)

    async def execute(run: Any) -> Any:
        return await client.execute_workflow(
            run, MESSAGE, id=uuid4().hex, task_queue=QUEUE, request_eager_start=True
        )

    async def wake(bot: int) -> None:
        await execute(Wake.run)

    async def round_trip(bot: int) -> Any:
        return await execute(RoundTrip.run)

    async with Worker(
        client,
        task_queue=QUEUE,
        workflows=[Wake, RoundTrip],
        activities=[ask],
        workflow_runner=UnsandboxedWorkflowRunner(),
    ):
        yield Bots(admit, wake, round_trip)
