"""LangGraph on its SQLite saver, with synchronous durability."""

import sqlite3
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from typing import Any, TypedDict
from uuid import uuid4

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

from .shape import MESSAGE, STEPS, Bots, model


class State(TypedDict):
    # Only the newest text: a list of messages would be written again whole at every checkpoint.
    text: str


def chain(steps: Sequence[str], saver: SqliteSaver) -> Any:
    def node(step: str) -> Any:
        return lambda state: {"text": model(step, state["text"])}

    graph = StateGraph(State).add_sequence([(step, node(step)) for step in steps])
    return graph.add_edge(START, steps[0]).compile(checkpointer=saver)


def new_thread() -> Any:
    """On a thread that exists, an admission takes two commits and not one."""
    return {"configurable": {"thread_id": uuid4().hex}}


@asynccontextmanager
async def bots(address: str) -> AsyncIterator[Bots]:
    with closing(sqlite3.connect(address, check_same_thread=False)) as connection:
        connection.execute("PRAGMA synchronous=FULL")
        saver = SqliteSaver(connection)
        saver.setup()  # turns WAL on
        first, whole = chain(STEPS[:1], saver), chain(STEPS, saver)
        message = {"text": MESSAGE}
        yield Bots(
            admit=lambda bot: whole.update_state(new_thread(), message, as_node=START),
            wake=lambda bot: first.invoke(message, new_thread(), durability="sync"),
            round_trip=lambda bot: whole.invoke(message, new_thread(), durability="sync")["text"],
        )
