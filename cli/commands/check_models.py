"""The live try of one model: the requests that a bot makes in its life, each made once."""

import asyncio
import os
from collections.abc import Sequence
from importlib.util import find_spec
from typing import get_args

from ...core.agents.settings import NO_SDK
from ...core.kernel.vocabulary import Role
from ...core.model_calls.settings import ModelSettings
from ...core.prompt import (
    Answer,
    Entry,
    Input,
    ModelError,
    ModelRequest,
    Prompt,
    Result,
    ToolSchema,
)
from ...core.settings.home import Home
from ...models.base import Model
from ...models.connect import connect, missing_key
from ...models.schemas import mended
from ...models.usage import size_bytes
from ...models.window import USUAL_BYTES_PER_TOKEN, ask_window
from ...tools.kits import Kits

ROLES: tuple[Role, ...] = get_args(Role)
SYSTEM = "This is a test. Be brief."
PING = ToolSchema("ping", "Shows that you can call tools.", {"type": "object", "properties": {}})
ASK = Input("Call the ping tool now.")
SUMMARY = ModelRequest(
    Prompt("Summarise the transcript in one sentence."),
    (Input("<transcript>\nAda was asked to buy tea, and bought it.\n</transcript>"),),
    max_output_tokens=2000,
)


def prompts_for(home: Home, kits: Kits, model: str) -> list[Prompt]:
    return [
        kits.kit(bot, role).prompt
        for bot, profile in home.profiles.items()
        for role in ROLES
        if model in profile.model_names(role)
    ]


async def try_model(settings: ModelSettings, prompts: list[Prompt], notes: list[str]) -> str | None:
    """Gives what to fix, if anything, and adds what it learns to `notes`. No tool is run."""
    if settings.agent:
        notes.append("it is an outside agent, which is not started until it has work")
        unset = [name for name in settings.agent.variables.values() if not os.environ.get(name)]
        if unset:
            return f"set {', '.join(unset)} in the Host's environment"
        return None if find_spec("acp") else NO_SDK
    if missing := missing_key(settings):
        return missing
    model = await asyncio.to_thread(connect, settings)
    try:
        trouble = await _converse(model, _tool_lists(prompts))
        window = await _window(model, settings, notes)
    finally:
        await model.close()
        notes += _mended_tools(prompts) + [f"it {note}" for note in getattr(model, "notes", ())]
    needed = max((size_bytes(prompt, ()) for prompt in prompts), default=0) // USUAL_BYTES_PER_TOKEN
    if needed > window:
        return (
            f"a bot's persona and tools alone take about {needed:,} tokens of a window of "
            f"{window:,}; raise the server's context length and `context_tokens`"
        )
    return trouble


def _tool_lists(prompts: list[Prompt]) -> list[tuple[ToolSchema, ...]]:
    """Each call is paid for, so a list whose tools are all in another is not sent."""
    lists: list[tuple[ToolSchema, ...]] = []
    for tools in sorted((prompt.tools for prompt in prompts), key=len, reverse=True):
        if not any(all(tool in other for tool in tools) for other in lists):
            lists.append(tools)
    return [(PING, *(tool for tool in tools if tool.name != PING.name)) for tools in lists or [()]]


async def _converse(model: Model, lists: Sequence[tuple[ToolSchema, ...]]) -> str | None:
    async def ask(request: ModelRequest) -> Answer:
        return (await model.answer(request, lambda text: None))[0]

    answers = [(tools, await ask(ModelRequest(Prompt(SYSTEM, tools), (ASK,)))) for tools in lists]
    called = [(tools, answer) for tools, answer in answers if answer.calls]
    if not called:
        if answers[0][1].cut:
            return "it reached its output limit before it called a tool; raise `max_output_tokens`"
        return "it answers, but did not call a tool; choose a model and a server that can"
    tools, answer = called[-1]
    results = [Result(call.id, "pong") for call in answer.calls]
    entries: tuple[Entry, ...] = (ASK, answer, *results, Input("Now say: done."))
    await ask(ModelRequest(Prompt(SYSTEM, tools), entries))
    if (await ask(SUMMARY)).cut:
        return "it did not finish a one-sentence summary in 2,000 tokens; have it reason less"
    return None


async def _window(model: Model, settings: ModelSettings, notes: list[str]) -> int:
    """Ask for the context window last, since some servers know it only once the model is loaded."""
    given = settings.context_tokens
    try:
        told = await ask_window(model, settings)
    except ModelError:
        told = None
    if not told:
        notes.append(f"its server does not tell its window; `context_tokens` is {given:,}")
        return given
    used = f"; `context_tokens` is {given:,}, and the smaller is used" if told != given else ""
    notes.append(f"its window is {told:,} tokens{used}")
    return min(told, given)


def _mended_tools(prompts: list[Prompt]) -> list[str]:
    names = {
        tool.name: None
        for prompt in prompts
        for tool in prompt.tools
        if mended(tool.parameters) != {"type": "object", "properties": {}} | tool.parameters
    }
    return [f"the schema of the tool {name} is mended before it is sent" for name in names]
