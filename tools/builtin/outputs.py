"""A result too large for a model goes to a file, which `read_output` pages through."""

import asyncio
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, json

from ...core.erasure.facts import TextErased
from ...core.erasure.rows import ERASURES_INDEX
from ...core.errors import Refusal
from ...core.kernel.reader import Reader
from ...core.settings.home import Home
from ...core.tool import EVERY_ROLE, Tool
from ...core.transcripts.facts import ModelAnswered, ToolFinished
from ...core.turns import tool_results
from ...core.turns.tables import TURNS
from .. import atomic_files
from ..base import OutsideTool, TurnWorkplace

MAX_SAVED_CHARACTERS = 16 << 20
NOTHING_SAVED = (
    "there is nothing more to read under that id. Only a result with a `cut` field has more, and"
    " that field gives the id. Every other result is whole: go on with what it says."
    " A very old output may have been removed to make room."
)
_ID = re.compile(r"([0-9]{1,18})-([0-9]{1,6})")


def output_file(home: Path, answer: int, call: int) -> Path:
    return home / "data" / "outputs" / str(answer) / f"{call}.txt"


async def bounded(place: TurnWorkplace, result: object) -> object:
    most_bytes = tool_results.limit_bytes(place.home, place.bot, place.role, result)
    if len(json.encode(result)) <= most_bytes:
        return result
    fields, turn = msgspec.to_builtins(result), place.turn
    small = {name: value for name, value in fields.items() if len(json.encode(value)) <= 80}
    small = small if len(json.encode(small)) <= 300 else {}
    text = "\n\n".join(_as_text(name, value) for name, value in fields.items() if name not in small)
    path = output_file(place.home.path, turn.answer, turn.calls_done)
    try:
        data = text[:MAX_SAVED_CHARACTERS].encode()
        await asyncio.to_thread(atomic_files.replace, path, data)
        if place.sharing:
            await place.sharing.save_output(turn.answer, turn.calls_done, data)
        note = (
            f'{len(text):,} characters; read_output(id="{turn.answer}-{turn.calls_done}") has all'
        )
    except (OSError, Refusal) as error:
        why = atomic_files.why(error) if isinstance(error, OSError) else error
        note = f"{len(text):,} characters, which could not be saved: {why}"
    return small | tool_results.cut(text, most_bytes - 300, note)


def _as_text(name: str, value: object) -> str:
    return (
        f"{name}:\n{value if isinstance(value, str) else json.format(json.encode(value)).decode()}"
    )


class ReadOutputArguments(Struct):
    id: str
    offset: Annotated[int, Meta(ge=0)] = 0


async def _read(place: TurnWorkplace, given: ReadOutputArguments) -> object:
    if not (named := _ID.fullmatch(given.id.strip())):
        raise Refusal("not_found", NOTHING_SAVED)
    answer, call = map(int, named.groups())
    path = output_file(place.home.path, answer, call)
    shared = None
    if place.sharing and not path.exists():
        shared = await place.sharing.read_output(answer, call)
    fact = place.disk.record(answer).fact if shared or path.exists() else None
    if (
        not isinstance(fact, ModelAnswered)
        or place.disk.need(TURNS, fact.turn).transcript != place.turn.transcript
    ):
        raise Refusal("not_found", NOTHING_SAVED)
    text = (shared or await asyncio.to_thread(path.read_bytes)).decode()
    return tool_results.page(
        text, given.offset, tool_results.limit_bytes(place.home, place.bot, place.role)
    )


READ_OUTPUT = OutsideTool(
    name="read_output",
    description="Only for a result with a `cut` field, which gives the `id`: read the rest.",
    arguments=ReadOutputArguments,
    roles=EVERY_ROLE,
    default="allow",
    exempt=True,
    safe_to_repeat=True,
    run=_read,
)


def tools(home: Home, bot: str) -> Iterable[Tool]:
    return (READ_OUTPUT,)


def remove_forgotten(home: Path, reader: Reader) -> None:
    """Remove the files of erased results. A stored mark lets this resume after a crash."""
    mark = home / "data" / "outputs" / "swept"
    if not mark.parent.exists():
        return
    erasures = list(reader.walk(ERASURES_INDEX, int(mark.read_text()) if mark.exists() else 0))
    for erasure in (reader.record(seq).fact for seq in erasures):
        assert isinstance(erasure, TextErased)
        for fact in (reader.record(seq).fact for seq in erasure.seqs):
            if isinstance(fact, ToolFinished):
                path = output_file(home, fact.answer, fact.call)
                if path.exists():
                    atomic_files.remove(path)
    if erasures:
        # On a full disk the Host goes on, and these are looked at again.
        with suppress(OSError):
            atomic_files.replace(mark, str(erasures[-1]).encode())
