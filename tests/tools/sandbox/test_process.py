"""A command's processes hold a FIFO open, so its end of file says that all of them are gone."""

import asyncio
import os
import select
import subprocess
import sys
from pathlib import Path

import pytest
import uvloop
from support import system_programs
from support.workplaces import call, needs_sandbox, start, workplace

from wakeful.tools.builtin import shell

LINGER = "exec 3>alive; sleep 60 & (setsid sh -c 'echo >&3; touch up; sleep 60' &)"
HOST = """
import pathlib, sys
from support import workplaces
from wakeful.tools.builtin import shell
place = workplaces.workplace(pathlib.Path(sys.argv[1]), sandbox=sys.argv[2])
workplaces.call(shell, place, "shell", command=sys.argv[3])
"""


@pytest.fixture(params=["bubblewrap", "none"])
def place(request, tmp_path):
    if request.param == "bubblewrap":
        needs_sandbox()
    return workplace(tmp_path, sandbox=request.param)


@pytest.fixture
def alive(place):
    system_programs.program("setsid")
    os.mkfifo(place.workspace / "alive")
    fd = os.open(place.workspace / "alive", os.O_RDONLY | os.O_NONBLOCK)
    yield fd
    os.close(fd)


def next_from(fd):
    assert select.select([fd], [], [], 20)[0]
    return os.read(fd, 10)


def test_background_processes_end_with_the_call(place, alive):
    call(shell, place, "shell", command=f"{LINGER}; until test -e up; do sleep 0.01; done")
    assert (os.read(alive, 10), os.read(alive, 10)) == (b"\n", b"")


def test_a_cancelled_call_returns_only_when_its_processes_are_gone(place, alive):
    async def cancel():
        task = asyncio.create_task(start(shell, place, "shell", command=f"{LINGER}; sleep 60"))
        assert await asyncio.to_thread(next_from, alive) == b"\n"
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert os.read(alive, 10) == b""

    uvloop.run(cancel())


def test_a_killed_host_takes_its_commands_with_it(place, alive, tmp_path):
    argv = [sys.executable, "-c", HOST, tmp_path, place.profile.sandbox, f"{LINGER}; sleep 60"]
    with subprocess.Popen(argv, cwd=Path(system_programs.__file__).parents[1]) as host:
        try:
            assert next_from(alive) == b"\n"
        finally:
            host.kill()
    assert next_from(alive) == b""


def test_a_command_has_none_of_the_hosts_variables_or_files_and_no_terminal(place, monkeypatch):
    monkeypatch.setenv("API_KEY", "s3cret")
    with open(place.home.path / "token") as file:
        os.set_inheritable(file.fileno(), True)
        command = "env; cat /proc/$PPID/environ; ls -l /dev/fd/; echo >/dev/tty"
        ran = call(shell, place, "shell", command=command)
    assert "PATH=" in ran.output and ran.exit_code == 1
    assert "s3cret" not in ran.output and "token" not in ran.output


def test_many_commands_run_at_once_and_leave_no_descriptor_open(place):
    barrier = "touch {}; until test $(ls | wc -l) = 8; do sleep 0.05; done"

    async def run_all():
        before = len(os.listdir("/dev/fd"))
        calls = (start(shell, place, "shell", command=barrier.format(n)) for n in range(8))
        assert await asyncio.gather(*calls) == [shell.Ran(0, "")] * 8
        assert len(os.listdir("/dev/fd")) <= before

    uvloop.run(run_all())
