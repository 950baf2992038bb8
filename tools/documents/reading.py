"""A file's bytes as text. A document is converted in a process bounded in time and memory."""

import asyncio
import hashlib
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from ...core.errors import Refusal
from ..sandbox.process import Job, ProcessResult, on_own_thread, run_blocking
from .limits import MAX_MEMORY_BYTES, MAX_TEXT_CHARACTERS, UNREADABLE

MAX_DOCUMENT_BYTES = 32 << 20
TIMEOUT_SECONDS = 45.0
# PDF; the ZIP of today's office files; the container of older or encrypted ones; and UTF-16.
_SIGNATURES = (b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\xff\xfe", b"\xfe\xff")
_SUFFIXES = (".pdf", ".docx", ".doc", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".csv", ".tsv")
_KEPT_TEXTS = 4
# A model reads a long document page by page, which must not convert it each time.
_recent: dict[bytes, str] = {}


def is_document(name: str, start: bytes) -> bool:
    return start.startswith(_SIGNATURES) or name.lower().endswith(_SUFFIXES)


async def text_of(data: bytes, name: str) -> str:
    """The text of a document or a text file. A Refusal says why there is none."""
    if len(data) > MAX_DOCUMENT_BYTES:
        raise Refusal("too_large", f"{name} is over {MAX_DOCUMENT_BYTES >> 20} MiB")
    if not data.startswith(_SIGNATURES) and b"\0" not in data:
        with suppress(UnicodeDecodeError):
            return _with_newlines(data.decode("utf-8-sig"))
    key = await asyncio.to_thread(lambda: hashlib.sha256(data).digest())
    text = _recent.pop(key, None)
    if text is None:
        text = _with_newlines(await converted(f"{__package__}.script", [], data, name))
    _recent[key] = text
    if len(_recent) > _KEPT_TEXTS:
        del _recent[next(iter(_recent))]
    return text


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


async def converted(module: str, arguments: Sequence[str], data: bytes, name: str) -> str:
    """What a converter prints. A thread would hold the GIL, and could not be stopped."""
    job = Job(
        argv=[sys.executable, "-P", "-X", "utf8", "-m", module, *arguments],
        env={"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        timeout_seconds=TIMEOUT_SECONDS,
        stdin=data,
        max_stdout_bytes=5 * MAX_TEXT_CHARACTERS,
    )
    result = await on_own_thread(partial(run_blocking, job))
    if result.exit_code or result.timed_out:
        raise Refusal("invalid", f"{name} could not be turned into text: {_cause(result)}")
    return result.stdout.decode()


def _cause(result: ProcessResult) -> str:
    if result.timed_out:
        return f"it took over {TIMEOUT_SECONDS:g} seconds"
    if result.exit_code == UNREADABLE:
        return result.output.strip().rpartition("\n")[2]
    # A library in C or Rust aborts when it is refused memory.
    if result.exit_code == 128 + signal.SIGABRT or "MemoryError" in result.output:
        return f"it needs over {MAX_MEMORY_BYTES >> 20} MiB of memory"
    return "it is damaged"
