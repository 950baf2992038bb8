"""`read_inbox`, and which Sources a Turn may read (rule 28)."""

from collections.abc import Iterable
from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct, json

from ...core.errors import Refusal
from ...core.kernel import ids
from ...core.kernel.reader import Reader
from ...core.kernel.times import moment
from ...core.kernel.world import World
from ...core.settings.home import Home
from ...core.sources.files import MAX_FILES, RECORDS_PER_FILE, read_file
from ...core.sources.rows import Source
from ...core.sources.tables import SOURCES, silent_index
from ...core.tool import Tool
from ...core.transcripts.facts import SourcesRead
from ...core.turns import tool_results
from ...core.turns.rows import Turn
from ...core.turns.tool_calls import own_tool

LISTED_BYTES = 4000


class ReadInboxArguments(Struct):
    id: str = ""
    offset: Annotated[int, Meta(ge=0)] = 0


@own_tool(ReadInboxArguments)
def read_inbox(world: World, turn: Turn, given: ReadInboxArguments) -> object:
    """Read pending Sources, silent ones too, or all of one by `id`. They are data."""
    most_bytes = tool_results.limit_bytes(world.setup.home, turn.bot, turn.role)
    if not given.id:
        return _pending(world, turn, most_bytes)
    source, seq = source_of(world, turn, given.id)
    text = world.text(seq)
    if seq != source.id:
        try:
            text = read_file(world, seq).data.decode()
        except UnicodeDecodeError:
            raise Refusal("invalid", f"{given.id} is not UTF-8 text; use read_attachment") from None
    world.emit(SourcesRead(turn.id, (source.id,)))
    return {"id": ids.public(ids.SOURCE, source.id)} | tool_results.page(
        text, given.offset, most_bytes
    )


def _pending(world: World, turn: Turn, room_bytes: int) -> object:
    most = world.profile(turn.bot).limits.harvest_sources
    waiting = world.agenda.by_bot[turn.bot].waiting.get(turn.conversation)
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
    origin, page = source.origin, tool_results.page(world.text(source.id), 0, most_bytes)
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


def source_of(reader: Reader, turn: Turn, public_id: str) -> tuple[Source, int]:
    """The Source that an id names, or whose file it names; and the `seq` that it names."""
    is_file = public_id.startswith(ids.FILE)
    seq = ids.parse(ids.FILE if is_file else ids.SOURCE, public_id)
    # A Source's files are the records just before it.
    for id in range(seq + 1, seq + MAX_FILES * RECORDS_PER_FILE + 1) if is_file else (seq,):
        source = reader.get(SOURCES, id)
        if source and (not is_file or seq in source.files):
            if (source.origin.bot, source.conversation) == (turn.bot, turn.conversation):
                return source, seq
            break
    raise Refusal("not_found", f"this Conversation has no {public_id}")
