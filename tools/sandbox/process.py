"""Runs one program under the reaper, with its time and its output bounded."""

import asyncio
import os
import selectors
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import Refusal

MAX_OUTPUT_BYTES = 4 << 20
_REAPER = Path(__file__).with_name("reaper.py")
_CHUNK_BYTES = 1 << 16
_LONGEST_SELECT_SECONDS = 86400


@dataclass(frozen=True, kw_only=True)
class Job:
    argv: Sequence[str]
    env: Mapping[str, str]
    timeout_seconds: float
    cwd: Path = Path("/")
    stdin: bytes = b""
    # If set, standard output is kept apart and whole, and more of it than this is refused.
    max_stdout_bytes: int | None = None
    secrets: Sequence[str] = ()
    pass_fds: Sequence[int] = ()
    reaper_options: Sequence[str] = ()
    # If set, this is the program's standard input and output, and only its errors are kept.
    stdio: tuple[socket.socket, socket.socket] | None = None


@dataclass(frozen=True)
class ProcessResult:
    exit_code: int
    # This has standard output and error interleaved, or only the errors if output was kept apart.
    output: str
    stdout: bytes
    timed_out: bool
    # For each host that the proxy refused, whether that was for its private address.
    refused_hosts: Mapping[str, bool] = field(default_factory=dict)


class _HeadAndTail:
    """The head and the tail of a stream."""

    def __init__(self) -> None:
        self.kept = bytearray()
        self.dropped_bytes = 0

    def add(self, chunk: bytes) -> None:
        self.kept += chunk
        if len(self.kept) > 2 * MAX_OUTPUT_BYTES:
            self._trim()

    def _trim(self) -> None:
        excess = max(0, len(self.kept) - MAX_OUTPUT_BYTES)
        del self.kept[MAX_OUTPUT_BYTES // 2 : MAX_OUTPUT_BYTES // 2 + excess]
        self.dropped_bytes += excess

    def text(self, secrets: Sequence[str]) -> str:
        self._trim()
        values = sorted((s.encode(errors="replace") for s in secrets if s), key=len, reverse=True)
        data = self.kept
        for value in values:
            data = data.replace(value, b"*" * len(value))
        if self.dropped_bytes:
            # The cut may have split a secret, whose parts would not have been recognised.
            margin, middle = len(values[0]) if values else 0, MAX_OUTPUT_BYTES // 2
            note = b"\n[%d bytes left out]\n" % (self.dropped_bytes + 2 * margin)
            data = data[: middle - margin] + note + data[middle + margin :]
        return data.decode(errors="replace")


def run_blocking(job: Job, stop: socket.socket | None = None) -> ProcessResult:
    """Returns when no process of the job is left. `stop` becoming readable ends it early."""
    with ExitStack() as stack:
        lifeline, far_end = map(stack.enter_context, socket.socketpair())
        reaper = stack.enter_context(_start(job, far_end))
        far_end.close()
        stack.callback(lifeline.close)
        output, stdout = _HeadAndTail(), bytearray()

        def keep_stdout(chunk: bytes) -> None:
            stdout.extend(chunk)
            if len(stdout) > (job.max_stdout_bytes or 0):
                raise Refusal("too_large", f"the output is over {job.max_stdout_bytes} bytes")

        selector = stack.enter_context(selectors.DefaultSelector())
        if reaper.stderr:
            selector.register(reaper.stderr, selectors.EVENT_READ, output.add)
        if reaper.stdout:
            sink = keep_stdout if reaper.stderr else output.add
            selector.register(reaper.stdout, selectors.EVENT_READ, sink)
        for end in filter(None, (lifeline, stop)):
            selector.register(end, selectors.EVENT_READ)
        timed_out = not _pump(selector, job.timeout_seconds)
        lifeline.close()
        exit_code = reaper.wait()
        _drain(selector)
        return ProcessResult(exit_code, output.text(job.secrets), bytes(stdout), timed_out)


def _start(job: Job, lifeline: socket.socket) -> subprocess.Popen[bytes]:
    # The loop's own subprocesses are avoided: uvloop forks the whole Host and passes on open files.
    reaper = [sys.executable, "-I", "-S", str(_REAPER), str(lifeline.fileno())]
    with tempfile.TemporaryFile() if job.stdin else open("/dev/null", "r+b") as stdin:
        stdin.write(job.stdin)
        stdin.seek(0)
        errors_apart = job.stdio or job.max_stdout_bytes is not None
        try:
            return subprocess.Popen(
                [*reaper, *job.reaper_options, "--", *job.argv],
                bufsize=0,
                stdin=job.stdio[0].fileno() if job.stdio else stdin,
                stdout=job.stdio[1].fileno() if job.stdio else subprocess.PIPE,
                stderr=subprocess.PIPE if errors_apart else subprocess.STDOUT,
                cwd=job.cwd,
                env=job.env,
                pass_fds=(lifeline.fileno(), *job.pass_fds),
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise Refusal("invalid", f"the command could not start: {error}") from None


def _read(selector: selectors.BaseSelector, key: selectors.SelectorKey) -> None:
    if chunk := os.read(key.fd, _CHUNK_BYTES):
        key.data(chunk)
    else:
        selector.unregister(key.fd)


def _pump(selector: selectors.BaseSelector, timeout_seconds: float) -> bool:
    """Reads output until the reaper exits or a stop comes; False if the time ran out first."""
    deadline = time.monotonic() + timeout_seconds
    while (left_seconds := deadline - time.monotonic()) > 0:
        for key, _ in selector.select(min(left_seconds, _LONGEST_SELECT_SECONDS)):
            if not key.data:
                return True
            _read(selector, key)
    return False


def _drain(selector: selectors.BaseSelector) -> None:
    """Takes what the pipes still hold, without waiting for a writer that could not be killed."""
    for _ in range(MAX_OUTPUT_BYTES // _CHUNK_BYTES):
        for key, _events in selector.select(0):
            if key.data:
                _read(selector, key)


async def on_own_thread(work: Callable[[socket.socket], ProcessResult]) -> ProcessResult:
    """Runs `work(stop)`; a cancellation is passed on only once the processes are gone.

    A command may take minutes, so it must not occupy the small pool that the loop shares.
    """
    ours, stop = socket.socketpair()
    pool = ThreadPoolExecutor(1, "command")
    future = asyncio.wrap_future(pool.submit(work, stop))
    pool.shutdown(wait=False)

    def tidy(done: asyncio.Future[ProcessResult]) -> None:
        stop.close()
        # After a cancellation, nothing else would retrieve the exception.
        done.exception()

    future.add_done_callback(tidy)
    try:
        return await asyncio.shield(future)
    finally:
        ours.close()
        await asyncio.wait([future])
