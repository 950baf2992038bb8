"""Tools that move a file between the workspace and the Conversation."""

import asyncio
import mimetypes
import os
import stat
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Annotated

from msgspec import Meta, Struct

from ...core.channels.settings import MAX_FILE_BYTES
from ...core.conversations.facts import MessageSent
from ...core.errors import Refusal
from ...core.kernel import ids
from ...core.kernel.world import Change, World
from ...core.settings.home import Home
from ...core.sources.files import File, read_file, store_files
from ...core.tool import ORCHESTRATOR, WRITERS, Tool
from ...core.turns.rows import Turn
from ..base import OutsideTool, TurnWorkplace
from ..files.tools import PathName, Written
from ..files.workspace import WorkspacePath, explained
from .inbox import source_of

MAX_NAME_CHARACTERS = 60


class SendFileArguments(Struct, forbid_unknown_fields=True):
    path: PathName


class SaveFileArguments(Struct, forbid_unknown_fields=True):
    file_id: str
    path: Annotated[str, Meta(max_length=4096, description="Default: in received/.")] = ""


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


def _write(place: TurnWorkplace, call: SaveFileArguments) -> Written:
    if not call.file_id.startswith(ids.FILE):
        raise Refusal("invalid", f"file_id is an id like {ids.public(ids.FILE, 42)}")
    seq = source_of(place.disk, place.turn, call.file_id)[1]
    if place.disk.record(seq).erased:
        raise Refusal("not_found", f"{call.file_id} has been forgotten")
    file = read_file(place.disk, seq)
    # The sender chose the name, so folders and characters special to a shell are taken out.
    name = PurePosixPath(file.name).name[-MAX_NAME_CHARACTERS:]
    name = "".join(it if it.isalnum() or it in ".-" else "_" for it in name)
    target = WorkspacePath(place, call.path or f"received/{call.file_id}-{name}")
    if not os.path.lexists(target.path):
        target.replace(file.data)
    elif _content(target) != file.data:
        raise Refusal("conflict", f"{target.name} exists; choose another path")
    return Written(target.name, len(file.data))


async def _save(place: TurnWorkplace, call: SaveFileArguments) -> Written:
    with explained(call.path or "received"):
        return await asyncio.to_thread(_write, place, call)


# Each is safe to repeat: a message is committed with its result, and a save replaces nothing.
TOOLS = (
    OutsideTool(
        name="send_file",
        description="Send a file or an image from the workspace to this Conversation.",
        arguments=SendFileArguments,
        roles=ORCHESTRATOR,
        default="allow",
        safe_to_repeat=True,
        run=_send,
    ),
    OutsideTool(
        name="save_file",
        description="Save into the workspace a file that came with a message here.",
        arguments=SaveFileArguments,
        roles=ORCHESTRATOR | WRITERS,
        default="allow",
        safe_to_repeat=True,
        run=_save,
    ),
)


def tools(home: Home, bot: str) -> Iterable[Tool]:
    profile = home.profiles[bot]
    return [tool for tool in TOOLS if profile.channels or tool.name in profile.tools]
