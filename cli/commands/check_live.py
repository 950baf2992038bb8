"""`wakeful check --live`: a real try of each model, channel and MCP server."""

import asyncio
import io
import wave
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial

from msgspec import Struct

from ...core.errors import Mistake
from ...core.model_calls.settings import Transcription
from ...core.prompt import ModelError
from ...core.settings.home import Home
from ...core.settings.journal import JournalSettings
from ...core.sources.files import File
from ...gateway.channels.base import Channel
from ...gateway.channels.registry import make_adapter, without_secrets
from ...models.transcription import transcribe
from ...tools.kits import Kits
from ...tools.mcp import tools as mcp
from .check_models import prompts_for, try_model

SAMPLES_A_SECOND = 16_000

# A check returns what to fix, or nothing if all is well.
Probe = Callable[[], Awaitable[str | None]]


class Tried(Struct):
    name: str
    trouble: str | None
    notes: list[str] = []


def try_all(home: Home, seconds: float) -> list[Tried]:
    async def together() -> list[Tried]:
        channels = asyncio.gather(*(_try(*each, seconds) for each in _channels(home)))
        voice = asyncio.gather(*(_try(*each, seconds) for each in _transcription(home)))
        servers = await asyncio.gather(*(_try(*each, seconds) for each in _servers(home)))
        journal = [await _try(*each, seconds) for each in _journal(home)]
        return [*await _models(home, seconds), *await voice, *await channels, *servers, *journal]

    return asyncio.run(together())


def _journal(home: Home) -> Iterator[tuple[str, Probe]]:
    if settings := home.settings.journal:
        yield "the journal's database", partial(asyncio.to_thread, _try_database, settings)


def _try_database(settings: JournalSettings) -> None:
    from ...store.postgres.database import Database
    from ...store.postgres.schema import prepare

    with Database(settings) as database:
        prepare(database)


def _transcription(home: Home) -> Iterator[tuple[str, Probe]]:
    if settings := home.settings.transcription:
        yield f"model {settings.model} for voice notes", partial(_transcribe_silence, settings)


async def _transcribe_silence(settings: Transcription) -> str | None:
    sound = io.BytesIO()
    with wave.open(sound, "wb") as writer:
        writer.setparams((1, 2, SAMPLES_A_SECOND, 0, "NONE", ""))
        writer.writeframes(bytes(2 * SAMPLES_A_SECOND))
    heard = await transcribe(settings, File("silence.wav", "audio/wav", sound.getvalue()))
    return heard.why or None


def _channels(home: Home) -> Iterator[tuple[str, Probe]]:
    for bot, profile in home.profiles.items():
        for name, channel in profile.channels.items():
            yield f"channel {name} of {bot}", partial(_channel, name, channel)


def _servers(home: Home) -> Iterator[tuple[str, Probe]]:
    for bot, profile in home.profiles.items():
        for name in profile.mcp:
            yield f"MCP server {name} of {bot}", partial(mcp.probe, home, bot, name)


async def _models(home: Home, seconds: float) -> list[Tried]:
    """Try the models after the MCP servers, since models are sent those servers' tools."""
    changed = asyncio.Event()
    servers = mcp.McpServers(changed.set)
    kits = Kits(home, servers)
    try:
        servers.configure(home)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not all(map(kits.is_ready, home.profiles)):
                    await changed.wait()
                    changed.clear()
        prompts = {name: prompts_for(home, kits, name) for name in home.settings.models}
    finally:
        await servers.close()

    async def one(name: str) -> Tried:
        notes: list[str] = []
        probe = partial(try_model, home.settings.models[name], prompts[name], notes)
        tried = await _try(f"model {name}", probe, seconds)
        return Tried(tried.name, tried.trouble, notes)

    return await asyncio.gather(*map(one, prompts))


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
        # The exception's message could hold a secret, so it is not shown.
        return Tried(name, f"the answer made no sense ({type(fault).__name__}); check its address")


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
