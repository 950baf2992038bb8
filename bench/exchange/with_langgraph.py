"""LangGraph with `langchain-openai`, on its SQLite saver with synchronous durability.

It has a delta channel and the SDK's aiohttp client, which are faster than its defaults.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessageChunk, SystemMessage, convert_to_messages
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.graph.message import _messages_delta_reducer
from langgraph.prebuilt import ToolNode, tools_condition
from openai import DefaultAioHttpClient

from ..peers.shape import MESSAGE
from .shape import CONVERSATIONS, MODEL, PERSONA, TOOL, Exchange, history, list_assignments


class MessagesState(TypedDict):
    messages: Annotated[list, DeltaChannel(_messages_delta_reducer)]


@tool(TOOL, description=list_assignments.__doc__)
async def assignments() -> str:
    return list_assignments()


def thread(number: int) -> dict:
    return {"configurable": {"thread_id": str(number)}}


@asynccontextmanager
async def exchanges(url: str, address: str, earlier: int) -> AsyncIterator[Exchange]:
    async def step(state: MessagesState) -> MessagesState:
        return {"messages": [await model.ainvoke([SystemMessage(PERSONA), *state["messages"]])]}

    async def exchange(number: int) -> list[str]:
        message = {"messages": [{"role": "user", "content": MESSAGE}]}
        stream = agent.astream(message, thread(number), stream_mode="messages", durability="sync")
        return [
            chunk.content
            async for chunk, _ in stream
            if isinstance(chunk, AIMessageChunk) and chunk.content
        ]

    async with (
        DefaultAioHttpClient() as client,
        AsyncSqliteSaver.from_conn_string(address) as saver,
    ):
        await saver.conn.execute("PRAGMA synchronous=FULL")
        await saver.setup()  # turns WAL on
        model = ChatOpenAI(
            model=MODEL,
            base_url=url,
            api_key="none",
            stream_usage=True,
            http_async_client=client,
            http_socket_options=(),
        ).bind_tools([assignments])
        graph = StateGraph(MessagesState).add_node(step).add_node("tools", ToolNode([assignments]))
        graph.add_edge(START, "step").add_conditional_edges("step", tools_condition)
        agent = graph.add_edge("tools", "step").compile(checkpointer=saver)
        for number in range(CONVERSATIONS):
            messages = convert_to_messages(history(earlier))
            await agent.aupdate_state(thread(number), {"messages": messages}, as_node="step")
        yield exchange
