"""Runs a program for a Workplace: in bubblewrap, unless the profile says `sandbox: none`.

`run` waits for a command's result. `start` gives a program to talk to, under the same limits.
"""

import asyncio
import math
import os
import shutil
import socket
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, closing
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from msgspec import structs

from ...core.errors import Refusal
from ...core.settings.tools import Sandbox, SandboxChoice
from ..base import Workplace
from ..safe_open import private_folders, real, usable
from . import git_guard, limits, proxy
from .advice import advice
from .mounts import PROGRAMS, Mounts
from .process import Job, ProcessResult, on_own_thread, run_blocking

_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_INHERITED_UNCONFINED = ("HOME", "LC_ALL", "LOGNAME", "TMPDIR", "TZ", "USER")
_PROBE_SECONDS = 10
_PARTING_SECONDS = 2


def trouble() -> str | None:
    """Tries the sandbox. If it cannot run: the cause, the fix, and what going without exposes."""
    _bubblewrap.cache_clear()
    try:
        _bubblewrap()
    except Refusal as refusal:
        return str(refusal)
    return None


async def run(
    place: Workplace,
    argv: Sequence[str],
    *,
    sandbox: SandboxChoice | None = None,
    read_only: Sequence[Path] = (),
    writable: bool = True,
    write_git: bool = False,
    env: Mapping[str, str] | None = None,
    credentials: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    max_stdout_bytes: int | None = None,
    timeout_seconds: float | None = None,
    hosts: Sequence[str] | None = None,
    stdio: tuple[socket.socket, socket.socket] | None = None,
    refused: dict[str, bool] | None = None,
    lasting_home: Path | None = None,
) -> ProcessResult:
    """Runs `argv` in the workspace, by default with the profile's sandbox and `tool_seconds`.

    `credentials` are variables whose values are blanked in `output`. With `max_stdout_bytes`,
    standard output comes apart and unchanged, as `stdout`. Refuses if the sandbox cannot run.
    `write_git` is for the Host's own scripts, whatever the profile says.

    `hosts` may be reached besides the sandbox's own, if their addresses are public. Given even an
    empty list, the result names the hosts that were refused. A command that passes a limit on
    memory, processes or disk is ended, and the last line of `output` says why.
    `lasting_home` is a folder that it may write too, and that is its HOME in place of /tmp.
    `stdio` and `refused` are for `start`.
    """
    choice = sandbox or place.profile.sandbox
    credentials = credentials or {}
    env = {**(env or {}), "HOME": str(real(lasting_home))} if lasting_home else env
    job = Job(
        argv=argv,
        env={"LANG": "C.UTF-8", "TERM": "dumb", **(env or {}), **credentials},
        timeout_seconds=timeout_seconds or place.profile.limits.tool_seconds,
        cwd=place.workspace,
        stdin=stdin,
        max_stdout_bytes=max_stdout_bytes,
        secrets=[value.strip() for value in credentials.values()],
        stdio=stdio,
    )
    settings = choice if isinstance(choice, Sandbox) else Sandbox()
    settings = structs.replace(settings, write_git=True) if write_git else settings

    def work(job: Job, stop: socket.socket) -> ProcessResult:
        if choice == "none":
            return run_blocking(_unconfined(job, place), stop)
        is_kept = place.role == "reviewer" or (place.is_flows_repository and not write_git)
        may_write = writable and not is_kept
        with ExitStack() as files:
            try:
                confined = _confined(
                    job,
                    place,
                    settings=settings,
                    read_only=read_only,
                    writable=may_write,
                    files=files,
                    lasting_home=lasting_home,
                )
            except OSError as error:
                raise Refusal("unavailable", f"the sandbox could not be set up: {error}") from None
            return run_blocking(confined, stop)

    if choice == "none" or settings.network or (hosts is None and not settings.hosts):
        return await on_own_thread(partial(work, job))
    gate = proxy.Proxy(settings.hosts, hosts or (), {} if refused is None else refused)
    async with gate.serving() as handover:
        job = replace(
            job,
            env={**gate.environment(), **job.env},
            pass_fds=[handover],
            reaper_options=[f"proxy={handover},{proxy.PORT}"],
        )
        return replace(await on_own_thread(partial(work, job)), refused_hosts=gate.refused)


@dataclass(frozen=True)
class Started:
    """A running program: its standard output and input, and how it ended, with its errors."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    ended: asyncio.Task[ProcessResult]
    # The proxy adds each host that it refuses. Clear it once they have been reported.
    refused_hosts: dict[str, bool]


@asynccontextmanager
async def start(
    place: Workplace,
    argv: Sequence[str],
    *,
    sandbox: SandboxChoice | None = None,
    env: Mapping[str, str] | None = None,
    credentials: Mapping[str, str] | None = None,
    max_line_bytes: int = 16 << 20,
    lasting_home: Path | None = None,
) -> AsyncIterator[Started]:
    """Runs `argv` as `run` does, with no limit on its time, until the block is left.

    Its input is then closed, and it has a moment to exit before it is killed.
    """
    refused: dict[str, bool] = {}
    # One socket for both ways would not do: asyncio closes an output that becomes readable.
    (to_it, its_input), (from_it, its_output) = socket.socketpair(), socket.socketpair()
    with its_input, its_output, ExitStack() as ours:
        _, writer = await asyncio.open_connection(sock=to_it)
        reader, unused = await asyncio.open_connection(sock=from_it, limit=max_line_bytes)
        ours.callback(unused.close)
        ended = asyncio.create_task(
            run(
                place,
                argv,
                sandbox=sandbox,
                env=env,
                credentials=credentials,
                timeout_seconds=math.inf,
                hosts=(),
                stdio=(its_input, its_output),
                refused=refused,
                lasting_home=lasting_home,
            )
        )
        ended.add_done_callback(lambda _: its_input.close())
        ended.add_done_callback(lambda _: its_output.close())
        try:
            with closing(writer):
                yield Started(reader, writer, ended, refused)
        finally:
            try:
                await asyncio.wait([ended], timeout=_PARTING_SECONDS)
            finally:
                ended.cancel()
                await asyncio.gather(ended, return_exceptions=True)


def _unconfined(job: Job, place: Workplace) -> Job:
    inherited = {name: os.environ[name] for name in _INHERITED_UNCONFINED if name in os.environ}
    folders = (place.workspace, place.home.data)
    return replace(
        job,
        env={"PATH": _search_path("none"), **inherited, **job.env},
        reaper_options=[it for folder in folders for it in limits.kept_free(folder, Sandbox())],
    )


def _search_path(choice: SandboxChoice) -> str:
    if choice == "none":
        # A relative entry would let a file in the workspace stand in for an allowed program.
        return os.pathsep.join(filter(os.path.isabs, os.get_exec_path())) or _SYSTEM_PATH
    return os.pathsep.join([*(choice.path if isinstance(choice, Sandbox) else ()), _SYSTEM_PATH])


def finds(choice: SandboxChoice, program: str, workspace: str) -> bool:
    """Whether a command could start the program, judged without running one."""
    folders = [workspace] if "/" in program else _search_path(choice).split(os.pathsep)
    found = filter(None, (shutil.which(os.path.join(folder, program)) for folder in folders))
    if choice == "none":
        return any(found)
    shown = [*map(real, (*PROGRAMS, workspace)), *map(real, _shown(choice))]
    return any(real(path).is_relative_to(folder) for path in found for folder in shown)


def _confined(
    job: Job,
    place: Workplace,
    settings: Sandbox,
    read_only: Sequence[Path],
    writable: bool,
    files: ExitStack,
    lasting_home: Path | None,
) -> Job:
    program, recent = _bubblewrap()
    home = place.home.path
    workspace = usable(place.workspace, home)
    mounts = Mounts(network=settings.network, sized=recent)
    if not settings.network:
        mounts.name_loopback(files)
    shown = [*read_only, *_shown(settings)]
    for path in shown:
        # In the workspace a command may have put a symlink, which must not decide what is shown.
        if not _inside(workspace, path) and path.exists():
            usable(path, home)
            mounts.show(path)
    mounts.show(place.workspace, writable=writable)
    if lasting_home:
        mounts.show(usable(lasting_home, home), writable=True)
    private = [*private_folders(home), real(os.path.expanduser("~")), Path("/usr/local/etc")]
    hidden = [path for path in private if mounts.hide(path)]
    guard = git_guard.Guard()
    if writable:
        guard = guarded(place, shown, write_git=settings.write_git)
        inside = [path for path in hidden if workspace in path.parents]
        mounts.fix(workspace, guard.read_only, inside, files)
    isolation = _isolation(program, recent, network=settings.network)
    command = [*limits.process_limiter(settings), *job.argv]
    return replace(
        job,
        argv=[*isolation, *mounts.arguments(), "--chdir", str(workspace), "--", *command],
        env={
            **_sandbox_env(place.bot, settings),
            **job.env,
        },
        pass_fds=[*job.pass_fds, *mounts.fds],
        reaper_options=[
            *job.reaper_options,
            f"sandbox={limits.memory_bytes(settings)},{settings.processes}",
            *(limits.kept_free(workspace, settings) if writable else ()),
            *(f"remove={path}" for path in guard.must_not_appear),
        ],
    )


def guarded(
    place: Workplace, shown: Sequence[Path] | None = None, *, write_git: bool = False
) -> git_guard.Guard:
    """Find what no tool may change in the workspace. `shown` overrides the profile's paths."""
    home, workspace = place.home.path, real(place.workspace)
    if shown is None:
        shown = _shown(place.profile.sandbox)
    # What a bot cloned into a folder of its own is its own to change or remove.
    is_owners = not workspace.is_relative_to(real(home))
    guard = git_guard.guard(workspace, nested=is_owners, whole=is_owners and not write_git)
    # The Host's own code runs unconfined, and the reaper's is read anew for every command.
    code = [real(sys.prefix), real(sys.base_prefix), *real(__file__).parents[:3]]
    guard.read_only += filter(None, (_inside(workspace, path) for path in (*shown, *code)))
    return guard


def _shown(choice: SandboxChoice) -> list[Path]:
    names = (*choice.read_only, *choice.path) if isinstance(choice, Sandbox) else ()
    return list(map(Path, names))


def _inside(workspace: Path, path: Path) -> Path | None:
    """The path's name under the real workspace, if it leads through it."""
    entry = next((up for up in path.parents[::-1] if real(up) == workspace), None)
    return workspace / path.relative_to(entry) if entry else None


def _sandbox_env(bot: str, settings: Sandbox) -> dict[str, str]:
    env = {"PATH": _search_path(settings), "HOME": "/tmp"}
    # The owner's git identity is out of sight, and the repository's config cannot be written.
    for who in ("AUTHOR", "COMMITTER"):
        env |= {f"GIT_{who}_NAME": bot, f"GIT_{who}_EMAIL": f"{bot}@wakeful.invalid"}
    return env


def _isolation(program: str, recent: bool, *, network: bool) -> list[str]:
    return [
        program,
        "--unshare-all",
        *(["--share-net"] if network else []),
        *(["--unshare-user", "--disable-userns"] if recent else []),
        "--cap-drop",
        "ALL",
        "--new-session",
        "--die-with-parent",
    ]


@cache
def _bubblewrap() -> tuple[str, bool]:
    """Find a working bwrap, and whether it takes the options of version 0.8.

    A failure is not cached.
    """
    program = shutil.which("bwrap") if sys.platform == "linux" else None
    if not program:
        raise Refusal("unavailable", advice(None))
    program = os.path.abspath(program)
    for recent in (True, False):
        with ExitStack() as files:
            mounts = Mounts(network=False, sized=recent)
            mounts.name_loopback(files)
            mounts.fix(Path("/"), [real("/usr")], [], files)
            argv = [*_isolation(program, recent, network=False), *mounts.arguments()]
            outcome = run_blocking(
                Job(
                    argv=[*argv, "--", "/bin/sh", "-c", ":"],
                    env={},
                    timeout_seconds=_PROBE_SECONDS,
                    pass_fds=mounts.fds,
                )
            )
        if outcome.exit_code == 0:
            return program, recent
    raise Refusal("unavailable", advice(outcome.output or f"bwrap exited with {outcome.exit_code}"))
