"""Pydantic AI on DBOS: a workflow for each exchange, and a step for each model call and tool."""

from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager

import pydantic_ai
from dbos import DBOS
from openai import AsyncOpenAI
from pydantic_ai import (
    Agent,
    AgentStreamEvent,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    RunContext,
    TextPart,
    TextPartDelta,
    Tool,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.durable_exec.dbos import DBOSDurability
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from ..peers.shape import MESSAGE
from ..peers.with_dbos import configure
from .shape import (
    CONVERSATIONS,
    MODEL,
    PERSONA,
    REPLY,
    TOOL,
    TOOL_RESULT,
    Exchange,
    list_assignments,
)


@DBOS.step()
async def assignments() -> str:
    return list_assignments()


def history(exchanges: int) -> list[ModelMessage]:
    return [
        message
        for number in range(exchanges)
        for message in (
            ModelRequest([UserPromptPart(MESSAGE)]),
            ModelResponse([ToolCallPart(TOOL, "{}", f"call_early{number}")]),
            ModelRequest([ToolReturnPart(TOOL, TOOL_RESULT, f"call_early{number}")]),
            ModelResponse([TextPart(REPLY)]),
        )
    ]


@asynccontextmanager
async def exchanges(url: str, address: str, earlier: int) -> AsyncIterator[Exchange]:
    # Neither library keeps a history. As an argument, a workflow would store it whole each time.
    histories = [history(earlier) for _ in range(CONVERSATIONS)]
    pieces: dict[int, list[str]] = {}

    async def take(context: RunContext[int], events: AsyncIterable[AgentStreamEvent]) -> None:
        async for event in events:
            match event:
                case PartStartEvent(part=TextPart(content=text)):
                    pieces[context.deps].append(text)
                case PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
                    pieces[context.deps].append(text)

    @DBOS.workflow()
    async def answer(number: int, text: str) -> list[ModelMessage]:
        result = await agent.run(text, message_history=histories[number], deps=number)
        return result.new_messages()

    async def exchange(number: int) -> list[str]:
        pieces[number] = []
        histories[number] += await answer(number, MESSAGE)
        return pieces[number]

    pydantic_ai.BANNER_ENABLED = False
    DBOS(config=configure(address))
    async with AsyncOpenAI(base_url=url, api_key="none") as client:
        agent = Agent(
            OpenAIChatModel(MODEL, provider=OpenAIProvider(openai_client=client)),
            name="bench",
            instructions=PERSONA,
            deps_type=int,
            tools=[Tool(assignments, name=TOOL, description=list_assignments.__doc__)],
            capabilities=[DBOSDurability(event_stream_handler=take)],
        )
        DBOS.launch()
        try:
            yield exchange
        finally:
            DBOS.destroy()
