"""Tools that read a Conversation's files, and move files between it and the workspace."""

import asyncio
import mimetypes
import os
import stat
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Annotated

from msgspec import Meta, Struct

from ...core.channels.settings import MAX_FILE_BYTES
from ...core.conversations.facts import MessageSent
from ...core.errors import Refusal
from ...core.kernel import ids
from ...core.kernel.world import Change, World
from ...core.settings.home import Home
from ...core.sources.files import MAX_FILES, File, file_line, read_file, store_files
from ...core.sources.rows import Source
from ...core.sources.tables import SOURCES
from ...core.tickets.access import distrust
from ...core.tool import EVERY_ROLE, ORCHESTRATOR, WRITERS, Tool
from ...core.turns import tool_results
from ...core.turns.rows import Turn
from ..base import OutsideTool, TurnWorkplace
from ..documents.reading import text_of
from ..files.tools import PathName, Written
from ..files.workspace import WorkspacePath, explained, has_own_workspace
from .inbox import source_of

MAX_NAME_CHARACTERS = 60


class SendFileArguments(Struct, forbid_unknown_fields=True):
    path: PathName


class SaveFileArguments(Struct, forbid_unknown_fields=True):
    file_id: str
    path: PathName = ""


class ReadAttachmentArguments(Struct, forbid_unknown_fields=True):
    file_id: str
    offset: Annotated[int, Meta(ge=0)] = 0


class TakeIn(Change, frozen=True):
    """Gives a result that came from a Source's file. An outsider's file costs the Turn its trust
    (rule 29)."""

    turn: Turn
    source: Source
    result: object

    def decide(self, world: World) -> object:
        if not self.source.origin.trusted:
            distrust(world, self.turn)
        return self.result


class SendFile(Change, frozen=True):
    turn: Turn
    file: File

    def decide(self, world: World) -> object:
        turn = self.turn
        files = store_files(world, (self.file,), turn.id)
        sent = MessageSent(turn.bot, turn.conversation, "bot", turn.id, files=files)
        return {"message_id": ids.public(ids.MESSAGE, world.emit(sent, cause=turn.id))}


def _content(target: WorkspacePath) -> bytes:
    """Read a file up to one byte past the limit, so that the caller can tell it is too large."""
    fd = target.open()
    try:
        if stat.S_ISDIR(os.fstat(fd).st_mode):
            raise Refusal("invalid", f"{target.name} is a folder")
        with open(fd, "rb", closefd=False) as file:
            return file.read(MAX_FILE_BYTES + 1)
    finally:
        os.close(fd)


def _read(place: TurnWorkplace, path: str) -> File:
    target = WorkspacePath(place, path)
    data = _content(target)
    if not data:
        raise Refusal("invalid", f"{target.name} is empty")
    if len(data) > MAX_FILE_BYTES:
        raise Refusal("too_large", f"{target.name} is over {MAX_FILE_BYTES >> 20} MiB")
    media_type, packing = mimetypes.guess_type(target.path.name)
    is_known = media_type and not packing
    name = target.path.name.encode(errors="replace").decode()
    return File(name, str(media_type) if is_known else "application/octet-stream", data)


async def _send(place: TurnWorkplace, call: SendFileArguments) -> SendFile:
    with explained(call.path):
        return SendFile(place.turn, await asyncio.to_thread(_read, place, call.path))


def _attached(place: TurnWorkplace, file_id: str) -> tuple[Source, File]:
    if not file_id.startswith(ids.FILE):
        raise Refusal("invalid", f"file_id is an id like {ids.public(ids.FILE, 42)}")
    source, seq = source_of(place.disk, place.turn, file_id)
    if place.disk.record(seq).erased:
        raise Refusal("not_found", f"{file_id} has been forgotten")
    return source, read_file(place.disk, seq)


async def _read_attachment(place: TurnWorkplace, call: ReadAttachmentArguments) -> TakeIn:
    source, file = await asyncio.to_thread(_attached, place, call.file_id)
    text = await text_of(file.data, call.file_id)
    most_bytes = tool_results.limit_bytes(place.home, place.bot, place.role)
    # The Source's id lets `forget` find this copy of its text.
    named = {"id": ids.public(ids.SOURCE, source.id), "name": file.name[-MAX_NAME_CHARACTERS:]}
    return TakeIn(place.turn, source, named | tool_results.page(text, call.offset, most_bytes))


def _write(place: TurnWorkplace, call: SaveFileArguments) -> TakeIn:
    source, file = _attached(place, call.file_id)
    # The sender chose the name, so folders and characters special to a shell are taken out.
    name = PurePosixPath(file.name).name[-MAX_NAME_CHARACTERS:]
    name = "".join(it if it.isalnum() or it in ".-" else "_" for it in name)
    target = WorkspacePath(place, call.path or f"received/{call.file_id}-{name}")
    if not os.path.lexists(target.path):
        target.replace(file.data)
    elif _content(target) != file.data:
        raise Refusal("conflict", f"{target.name} exists; choose another path")
    return TakeIn(place.turn, source, Written(target.name, len(file.data)))


async def _save(place: TurnWorkplace, call: SaveFileArguments) -> TakeIn:
    with explained(call.path or "received"):
        return await asyncio.to_thread(_write, place, call)


# Each is safe to repeat: a message is committed with its result, and a save replaces nothing.
READ_ATTACHMENT = OutsideTool(
    name="read_attachment",
    description="Read a message's PDF, Word, spreadsheet or text file.",
    arguments=ReadAttachmentArguments,
    roles=EVERY_ROLE - {"reviewer"},
    default="allow",
    exempt=True,
    safe_to_repeat=True,
    run=_read_attachment,
)
WORKSPACE_TOOLS = (
    OutsideTool(
        name="send_file",
        description="Send a workspace file or image to this Conversation.",
        arguments=SendFileArguments,
        roles=ORCHESTRATOR | WRITERS,
        default="allow",
        safe_to_repeat=True,
        run=_send,
    ),
    OutsideTool(
        name="save_file",
        description="Save a message's file in the workspace.",
        arguments=SaveFileArguments,
        roles=ORCHESTRATOR | WRITERS,
        default="allow",
        safe_to_repeat=True,
        run=_save,
    ),
)


def tools(home: Home, bot: str) -> Iterable[Tool]:
    profile = home.profiles[bot]
    yield READ_ATTACHMENT
    for tool in WORKSPACE_TOOLS:
        # A workspace outside the home may be the owner's real folder.
        is_free = has_own_workspace(home, bot) or profile.channels
        yield tool if is_free else replace(tool, default="ask")


def files_at_hand(world: World, turn: Turn) -> str:
    """Names the files that came to a Turn, for an Assignment that it gives work to."""
    files = [seq for id in turn.source_ids for seq in world.need(SOURCES, id).files]
    lines = "".join(file_line(world, seq) for seq in files[-2 * MAX_FILES :])
    return lines and f"\n\nFiles in the Conversation, for read_attachment or save_file:{lines}"
