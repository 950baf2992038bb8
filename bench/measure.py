"""The measurements that Wakeful and its peers share, so that all are timed alike. Linux only."""

import asyncio
import os
import select
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

WARM_UP_SHARE = 0.25
READY_TIMEOUT_SECONDS = 60
STOP_TIMEOUT_SECONDS = 10
TYPICAL_SECONDS = 0.15


class MeasureError(Exception):
    """A figure could not be taken; the text says why."""


def rate_threads(call: Callable[[int], object], senders: int, seconds: float) -> float:
    """Calls a second, with a thread for each sender repeating `call(sender)`.

    No call starts after `seconds`, and the clock stops when the last one ends: counting only
    those that end inside a window would drop a whole wave of slow calls.
    """

    def repeat(sender: int, deadline: float) -> int:
        calls = 0
        while time.perf_counter() < deadline:
            call(sender)
            calls += 1
        return calls

    def run(span_seconds: float) -> float:
        began = time.perf_counter()
        calls = sum(pool.map(repeat, range(senders), [began + span_seconds] * senders))
        return calls / (time.perf_counter() - began)

    with ThreadPoolExecutor(senders) as pool:
        run(seconds * WARM_UP_SHARE)
        return run(seconds)


async def rate_tasks(
    call: Callable[[int], Awaitable[object]], senders: int, seconds: float
) -> float:
    """`rate_threads`, with a task for each sender."""

    async def repeat(sender: int, deadline: float) -> int:
        calls = 0
        while time.perf_counter() < deadline:
            await call(sender)
            calls += 1
        return calls

    async def run(span_seconds: float) -> float:
        began = time.perf_counter()
        calls = await asyncio.gather(*(repeat(n, began + span_seconds) for n in range(senders)))
        return sum(calls) / (time.perf_counter() - began)

    await run(seconds * WARM_UP_SHARE)
    return await run(seconds)


def median_ms(sample: Callable[[], float], seconds: float) -> float:
    """The median of `sample()`, which returns the seconds that it measured, after a warm-up."""
    return _median_ms([sample() for _ in _turns(seconds)])


async def median_ms_async(sample: Callable[[], Awaitable[float]], seconds: float) -> float:
    """`median_ms` for a coroutine."""
    return _median_ms([await sample() for _ in _turns(seconds)])


def once_ms(act: Callable[..., object], /, *arguments: object, **named: object) -> float:
    """The time of one call."""
    began = time.perf_counter()
    act(*arguments, **named)
    return (time.perf_counter() - began) * 1000


def typical_ms(act: Callable[..., object], /, *arguments: object, **named: object) -> float:
    """The median time of a call that may be repeated."""
    return median_ms(lambda: once_ms(act, *arguments, **named) / 1000, TYPICAL_SECONDS)


def _turns(seconds: float) -> Iterator[None]:
    deadline = time.perf_counter() + seconds * (1 + WARM_UP_SHARE)
    yield
    while time.perf_counter() < deadline:
        yield


def _median_ms(samples_seconds: list[float]) -> float:
    warm_up = int(len(samples_seconds) * WARM_UP_SHARE / (1 + WARM_UP_SHARE))
    return statistics.median(samples_seconds[warm_up:]) * 1000


@contextmanager
def running(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """A child process, with `Popen`'s options, that is interrupted when the block ends."""
    with subprocess.Popen(command, **options) as child:
        try:
            yield child
        finally:
            child.send_signal(signal.SIGINT)
            try:
                child.wait(STOP_TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                child.kill()


class Started(NamedTuple):
    pid: int
    seconds: float


@contextmanager
def started(command: Sequence[str], ready: str = "ready", **options: Any) -> Iterator[Started]:
    """A `running` child, timed from its spawn until `ready` appears on its standard output."""
    began = time.perf_counter()
    with ExitStack() as drain, running(command, stdout=subprocess.PIPE, **options) as child:
        assert child.stdout is not None
        pipe, output = child.stdout.fileno(), b""
        while ready.encode() not in output:
            left_seconds = max(0, began + READY_TIMEOUT_SECONDS - time.perf_counter())
            if not select.select([pipe], [], [], left_seconds)[0]:
                raise MeasureError(f"{command[0]} was not ready in {READY_TIMEOUT_SECONDS} s")
            if not (chunk := os.read(pipe, 65536)):
                raise MeasureError(f"{command[0]} ended before it printed {ready!r}")
            output += chunk
        seconds = time.perf_counter() - began
        # A child that goes on logging must not stall on a full pipe.
        drain.enter_context(subprocess.Popen(["cat"], stdin=pipe, stdout=subprocess.DEVNULL))
        yield Started(child.pid, seconds)


def resident_mib(pid: int) -> float:
    """The resident memory of a process, or of its `family` with shared pages counted once."""
    members = family(pid)
    field = "Rss:" if len(members) == 1 else "Pss:"
    rollups = (_proc(member, "smaps_rollup").splitlines() for member in members)
    kib = (int(line.split()[1]) for lines in rollups for line in lines if line.startswith(field))
    return sum(kib) / 1024


def peak_mib(pid: int) -> float:
    """The most memory that a process has had resident since it started."""
    return _status_mib(pid, "VmHWM:")


def own_mib(pid: int) -> float:
    """Its resident memory without mapped files, whose pages are the system's cache."""
    return _status_mib(pid, "RssAnon:")


def _status_mib(pid: int, field: str) -> float:
    return int(_proc(pid, "status").partition(field)[2].split()[0]) / 1024


def cpu_percent(pids: Sequence[int], seconds: float) -> list[float]:
    """The share of one core that each process's `family` uses over the next `seconds`."""
    before = [cpu_seconds(pid) for pid in pids]
    time.sleep(seconds)
    used = (cpu_seconds(pid) - was for pid, was in zip(pids, before, strict=True))
    return [100 * each / seconds for each in used]


def cpu_seconds(pid: int) -> float:
    """The CPU time of a process's `family`, and of the children that they have already reaped."""
    seconds = 0.0
    for member in family(pid):
        with suppress(OSError):  # it ended after it was listed
            # This is the clock that clock_getcpuclockid(3) names. /proc counts in ticks of 10 ms.
            seconds += time.clock_gettime(~member << 3 | 2)
            seconds += sum(map(int, _stat(member)[13:15])) / os.sysconf("SC_CLK_TCK")
    return seconds


def family(pid: int) -> list[int]:
    """A process and all that descend from it."""
    everyone = (int(name) for name in os.listdir("/proc") if name.isdigit())
    parents = {each: int(stat[1]) for each in everyone if (stat := _stat(each))}
    if pid not in parents:
        raise MeasureError(f"process {pid} has ended")
    members = [pid]
    for member in members:
        members += (child for child, parent in parents.items() if parent == member)
    return members


def _stat(pid: int) -> list[str]:
    """The fields that follow the program's name, which may itself hold spaces."""
    return _proc(pid, "stat").rpartition(")")[2].split()


def _proc(pid: int, name: str) -> str:
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""  # it ended after it was listed


@contextmanager
def disk_folder() -> Iterator[Path]:
    """A fresh temporary folder under TMPDIR or /var/tmp, where a sync must reach a disk."""
    parent = os.environ.get("TMPDIR") or "/var/tmp"
    if not os.path.isdir(parent):
        raise MeasureError(f"{parent} is no folder; set TMPDIR to a folder on a disk")
    kind = subprocess.check_output(["stat", "-f", "-c", "%T", parent], text=True).strip()
    if kind in ("tmpfs", "ramfs"):
        raise MeasureError(f"{parent} is in memory ({kind}); set TMPDIR to a folder on a disk")
    with tempfile.TemporaryDirectory(prefix="wakeful-bench-", dir=parent) as folder:
        yield Path(folder)
