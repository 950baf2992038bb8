"""The file tools: read, search, write and edit in the workspace."""

import asyncio
import io
import os
import socket
import sys
import threading
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from itertools import islice
from typing import Annotated, Any

from msgspec import Meta, Struct, json

from ...core.errors import Refusal
from ...core.kernel.vocabulary import Role
from ...core.settings.home import Home
from ...core.tool import Tool
from ..base import OutsideTool, Workplace
from ..documents.reading import is_document, text_of
from ..sandbox.process import MAX_OUTPUT_BYTES, Job, ProcessResult, on_own_thread, run_blocking
from . import search_script
from .workspace import MAX_FILE_BYTES, WorkspacePath, explained, has_own_workspace

_SEARCH_SECONDS = 20
# Two edits of one file at once must not lose either.
_changing = threading.Lock()

PathName = Annotated[str, Meta(max_length=4096)]
Position = Annotated[int, Meta(ge=1, le=MAX_FILE_BYTES)]


class ReadFileArguments(Struct, forbid_unknown_fields=True):
    path: PathName
    line: Position = 1
    column: Position = 1
    max_lines: Position = 2000


class FilePage(Struct, omit_defaults=True):
    text: str
    next_line: int | None = None
    next_column: int | None = None


class SearchFilesArguments(Struct, forbid_unknown_fields=True):
    pattern: Annotated[
        str, Meta(description="A Python regular expression. Leave it out to list files.")
    ] = ""
    path: PathName = "."
    glob: Annotated[str, Meta(description="Only files such as *.py or src/*.ts.")] = "*"
    ignore_case: bool = False


class FileMatches(Struct, omit_defaults=True):
    matches: str
    incomplete: str | None = None


class WriteFileArguments(Struct, forbid_unknown_fields=True):
    path: PathName
    content: str


class EditFileArguments(Struct, forbid_unknown_fields=True):
    path: PathName
    old_text: Annotated[str, Meta(min_length=1)]
    new_text: str


class Written(Struct):
    path: str
    size_bytes: int


def _fitting(text: str, place: Workplace) -> str:
    """Return as much of the text as fits in one result, in whole lines where possible."""
    room_bytes = _room_bytes(place)
    part = text
    while (size := len(json.encode(part))) > room_bytes:
        part = part[: len(part) * room_bytes // size]
    return text if part == text else part[: part.rfind("\n") + 1] or part


def _room_bytes(place: Workplace) -> int:
    return min(place.profile.limits.tool_output_bytes, MAX_OUTPUT_BYTES) - 256


async def _read(place: Workplace, call: ReadFileArguments) -> FilePage:
    with explained(call.path):
        document = await asyncio.to_thread(_document_bytes, place, call.path)
        text = None if document is None else await text_of(document, call.path)
        return await asyncio.to_thread(_page, place, call, text)


def _document_bytes(place: Workplace, path: str) -> bytes | None:
    with WorkspacePath(place, path).reading(only_text=False) as file:
        return file.read() if is_document(path, os.pread(file.fileno(), 8, 0)) else None


def _page(place: Workplace, call: ReadFileArguments, converted: str | None) -> FilePage:
    """A page of the file, or of the text that it was converted to."""
    with (
        WorkspacePath(place, call.path).reading()
        if converted is None
        else io.BytesIO(converted.encode())
    ) as file:
        lines = io.TextIOWrapper(file, "utf-8-sig", "replace", newline="\n")
        passed = sum(1 for _ in islice(lines, call.line - 1))
        skipped = lines.readline(call.column - 1)
        ahead = lines.read(2 * _room_bytes(place)).replace("\r\n", "\n")
    if not ahead and call.line > 1:
        last = passed + bool(skipped)
        raise Refusal("invalid", f"{call.path} ends at line {last}")
    if skipped.endswith("\n"):
        raise Refusal("invalid", f"line {call.line} ends before column {call.column}")
    text = _fitting("".join(islice(io.StringIO(ahead), call.max_lines)), place)
    if text == ahead:
        return FilePage(text)
    if text.endswith("\n"):
        return FilePage(text, call.line + text.count("\n"))
    return FilePage(text, call.line, call.column + len(text))


async def _search(place: Workplace, call: SearchFilesArguments) -> FileMatches:
    seconds = min(_SEARCH_SECONDS, place.profile.limits.tool_seconds)
    outcome = await on_own_thread(partial(_run_searcher, place, call, seconds))
    if outcome.exit_code and not outcome.timed_out:
        raise Refusal("invalid", outcome.output.strip())
    found = outcome.stdout.decode(errors="replace")
    shown = _fitting(found, place)
    if outcome.timed_out:
        return FileMatches(
            shown, f"stopped after {seconds:g} seconds; simplify the pattern or the path"
        )
    return FileMatches(shown, None if shown == found else "there are more; narrow the search")


def _run_searcher(
    place: Workplace, call: SearchFilesArguments, seconds: float, stop: socket.socket
) -> ProcessResult:
    with explained(call.path):
        target = WorkspacePath(place, call.path)
        start = target.open()
    arguments = {
        "start": start,
        "name": target.name,
        "private": [str(path.relative_to(target.root)).casefold() for path in target.private],
        "pattern": call.pattern,
        "ignore_case": call.ignore_case,
        "glob": call.glob or "*",
        "room_bytes": _room_bytes(place),
    }
    try:
        job = Job(
            argv=[sys.executable, "-I", "-S", "-X", "utf8", search_script.__file__],
            env={},
            timeout_seconds=seconds,
            stdin=json.encode(arguments),
            max_stdout_bytes=2 * MAX_OUTPUT_BYTES,
            pass_fds=[start],
        )
        return run_blocking(job, stop)
    finally:
        os.close(start)


def _write(place: Workplace, call: WriteFileArguments) -> Written:
    target, data = WorkspacePath(place, call.path), call.content.encode()
    with _changing:
        target.replace(data)
    return Written(target.name, len(data))


def _edit(place: Workplace, call: EditFileArguments) -> Written:
    target = WorkspacePath(place, call.path)
    with _changing:
        with target.reading() as file:
            data = _edited(file.read(MAX_FILE_BYTES + 1), call)
        target.replace(data)
    return Written(target.name, len(data))


def _edited(data: bytes, call: EditFileArguments) -> bytes:
    """Matches as `read_file` shows the text, and changes no byte outside the match."""
    plain, old, new = (
        each.replace(b"\r\n", b"\n")
        for each in (data, call.old_text.encode(), call.new_text.encode())
    )
    at = plain.find(old)
    if at < 0:
        raise Refusal("not_found", f"old_text is not in {call.path}; read the file again")
    if plain.find(old, at + 1) >= 0:
        raise Refusal(
            "conflict", f"old_text is in {call.path} more than once; add the lines around it"
        )

    def in_data(offset: int) -> int:
        lines = io.BytesIO(data)
        line_start = sum(map(len, islice(lines, plain.count(b"\n", 0, offset))))
        return line_start + offset - (plain.rfind(b"\n", 0, offset) + 1)

    start, end = in_data(at), in_data(at + len(old))
    nearest_newline = max(data.find(b"\n", start), data.rfind(b"\n", 0, start))
    if data.endswith(b"\r\n", 0, nearest_newline + 1):
        new = new.replace(b"\n", b"\r\n")
    return data[:start] + new + data[end:]


def _off_the_loop(
    work: Callable[[Workplace, Any], object],
) -> Callable[[Workplace, Any], Awaitable[object]]:
    async def run(place: Workplace, call: Any) -> object:
        with explained(call.path):
            return await asyncio.to_thread(work, place, call)

    return run


def tools(home: Home, bot: str) -> Iterable[Tool]:
    def tool(
        name: str,
        description: str,
        arguments: type[Struct],
        run: Callable[[Workplace, Any], Awaitable[object]],
        *,
        reads: bool,
    ) -> Tool:
        roles: set[Role] = {"coder", "reviewer"} if reads else {"coder"}
        # A worker's workspace may be the owner's real folder, not a clone.
        if name in home.profiles[bot].tools or (reads and has_own_workspace(home, bot)):
            roles.add("worker")
        return OutsideTool(
            name=name,
            description=description,
            arguments=arguments,
            roles=frozenset(roles),
            default="allow",
            safe_to_repeat=reads,
            run=run,
        )

    read = (
        "Read a text, PDF, Word or spreadsheet file in the workspace. "
        "For more, pass next_line and next_column."
    )
    search = (
        "Find lines in the workspace's text files, as path:line:text, or list files. "
        f"Skips symlinks and, unless `path` is in one, {', '.join(search_script.SKIPPED)}."
    )
    write = "Create a workspace file, and its folders, or replace all of it."
    edit = "Replace old_text, which must occur in the file exactly once, with new_text."
    yield tool("read_file", read, ReadFileArguments, _read, reads=True)
    yield tool("search_files", search, SearchFilesArguments, _search, reads=True)
    yield tool("write_file", write, WriteFileArguments, _off_the_loop(_write), reads=False)
    yield tool("edit_file", edit, EditFileArguments, _off_the_loop(_edit), reads=False)
