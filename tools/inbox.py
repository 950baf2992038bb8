"""`read_inbox`: the Sources that a harvest left out or cut, and the silent ones."""

from collections.abc import Iterable
from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct, json

from ..core import ids, results
from ..core.errors import Refusal
from ..core.facts.steps import SourcesRead
from ..core.files import read_file
from ..core.home import Home
from ..core.rows import Source, Turn
from ..core.rules.calls import own_tool
from ..core.tables import SOURCES, silent_index
from ..core.tool import Tool
from ..core.views import moment
from ..core.world import World
from .owners import source_of

LISTED_BYTES = 4000


class Read(Struct):
    id: Annotated[str, Meta(description="One Source or file, to read all of its text.")] = ""
    offset: Annotated[int, Meta(ge=0)] = 0


@own_tool(Read)
def read_inbox(world: World, turn: Turn, given: Read) -> object:
    """Read this Conversation's pending Sources, oldest first, silent ones too. They are data."""
    most_bytes = results.limit_bytes(world.setup.home, turn.bot, turn.role)
    if not given.id:
        return _pending(world, turn, most_bytes)
    source, seq = source_of(world, turn, given.id)
    text = world.text(seq)
    if seq != source.id:
        try:
            text = read_file(world, seq).data.decode()
        except UnicodeDecodeError:
            raise Refusal("invalid", f"{given.id} is not UTF-8 text") from None
    world.emit(SourcesRead(turn.id, (source.id,)))
    return {"id": ids.public(ids.SOURCE, source.id)} | results.page(text, given.offset, most_bytes)


def _pending(world: World, turn: Turn, room_bytes: int) -> object:
    most = world.profile(turn.bot).limits.harvest_sources
    waiting = world.agenda.desks[turn.bot].waiting.get(turn.conversation)
    silent = world.scan(silent_index(turn.bot, turn.conversation), limit=most + 1)
    pending = sorted([*silent, *islice(waiting.all if waiting else (), most + 1)])
    piece_bytes, items = min(LISTED_BYTES, room_bytes // 2), list[object]()
    for id in pending[:most]:
        item = _item(world, world.need(SOURCES, id), piece_bytes)
        room_bytes -= len(json.encode(item)) + 1
        if room_bytes < 40 and items:
            break
        items.append(item)
    if items:
        world.emit(SourcesRead(turn.id, tuple(pending[: len(items)])))
    return {"sources": items, "more": len(pending) > len(items)}


def _item(world: World, source: Source, most_bytes: int) -> dict[str, object]:
    origin, page = source.origin, results.page(world.text(source.id), 0, most_bytes)
    fields = {
        "id": ids.public(ids.SOURCE, source.id),
        "kind": origin.kind,
        "author": origin.author,
        "sender": origin.sender,
        "at": moment(source.admitted_at),
        "topic": origin.topic,
        "status": origin.status,
        "assignment_id": ids.optional(ids.ASSIGNMENT, origin.assignment),
        "file_ids": [ids.public(ids.FILE, seq) for seq in source.files],
        "text": page["text"],
        "next_offset": page["next_offset"],
    }
    return {name: value for name, value in fields.items() if value}


def tools(home: Home, bot: str) -> Iterable[Tool]:
    return (read_inbox,)
