"""`wakeful check --live`: a real try of each model, channel and MCP server, all at once."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from msgspec import Struct

from ..core.errors import Mistake
from ..core.home import Home
from ..core.prompt import Input, ModelError, Prompt, Request, ToolSchema
from ..core.settings import ModelSettings
from ..gateway.channels.base import Channel
from ..gateway.channels.kinds import make_adapter, without_secrets
from ..models.connect import connect, missing_key
from ..tools import mcp

_PING = ToolSchema("ping", "Shows that you can call tools.", {"type": "object", "properties": {}})
_REQUEST = Request(Prompt("This is a test.", (_PING,)), (Input("Call the ping tool now."),))

# Gives what to fix, if anything.
Probe = Callable[[], Awaitable[str | None]]


class Tried(Struct):
    name: str
    trouble: str | None


def try_all(home: Home, seconds: float) -> list[Tried]:
    async def together() -> list[Tried]:
        return await asyncio.gather(*(_try(*each, seconds) for each in _probes(home)))

    return asyncio.run(together())


def _probes(home: Home) -> Iterator[tuple[str, Probe]]:
    for name, model in home.settings.models.items():
        yield f"model {name}", partial(_model, model)
    for bot, profile in home.profiles.items():
        for name, channel in profile.channels.items():
            yield f"channel {name} of {bot}", partial(_channel, name, channel)
        for name in profile.mcp:
            yield f"MCP server {name} of {bot}", partial(mcp.probe, home, bot, name)


async def _try(name: str, probe: Probe, seconds: float) -> Tried:
    try:
        async with asyncio.timeout(seconds):
            return Tried(name, await probe())
    except TimeoutError:
        advice = "check its address, or allow more with --timeout"
        return Tried(name, f"no answer in {seconds:g} seconds; {advice}")
    except (Mistake, ModelError) as error:
        return Tried(name, str(error))
    except Exception as fault:
        # Its own message could hold a secret.
        return Tried(name, f"the answer made no sense ({type(fault).__name__}); check its address")


async def _model(settings: ModelSettings) -> str | None:
    if missing := missing_key(settings):
        return missing
    model = await asyncio.to_thread(connect, settings)
    try:
        answer, _ = await model.answer(_REQUEST, lambda text: None)
    finally:
        await model.close()
    if answer.calls:
        return None
    if answer.cut:
        return "it reached its output limit before it called a tool; raise `max_output_tokens`"
    return "it answers, but did not call a tool; choose a model and a server that can"


async def _channel(name: str, settings: Channel) -> str | None:
    adapter = await asyncio.to_thread(make_adapter, name, settings)
    try:
        await adapter.open()
        await adapter.check()
    except Mistake as mistake:
        return without_secrets(settings, str(mistake))
    finally:
        await adapter.close()
    return None
