"""Every command here ends by itself soon after its small limit, should the limit not hold."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import system_programs
from support.workplaces import call, needs_sandbox, workplace

from wakeful.tools.builtin import shell

MIB = 1 << 20
HOLD = "perl -e 'vec($x, %d << 20, 8) = 1; %s'"
# This runs in a mount namespace of its own, where the home is on a small file system.
ON_A_SMALL_DISK = """
import json, os, pathlib, subprocess, sys
from support import workplaces
from wakeful.tools.builtin import shell
folder = pathlib.Path(sys.argv[1])
mount = ["mount", "-t", "tmpfs", "-o", "size=64m,nr_inodes=16000", "tmpfs", folder]
subprocess.run(mount, check=True)
for sandbox, command in json.loads(sys.argv[2]):
    place = workplaces.workplace(folder, sandbox=sandbox)
    ran = workplaces.call(shell, place, "shell", command=command)
    disk = os.statvfs(folder)
    print(json.dumps([ran.exit_code, ran.output, disk.f_bavail * disk.f_frsize, disk.f_favail]))
"""


@pytest.fixture(autouse=True, scope="module")
def working_sandbox():
    needs_sandbox()
    system_programs.program("perl")


def sh(tmp_path, command, **sandbox):
    return call(shell, workplace(tmp_path, sandbox=sandbox), "shell", command=command)


def on_a_small_disk(tmp_path, *commands):
    namespace = [system_programs.program("unshare"), "--user", "--map-root-user", "--mount"]
    argv = [*namespace, sys.executable, "-c", ON_A_SMALL_DISK, tmp_path, json.dumps(commands)]
    done = subprocess.run(argv, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return list(map(json.loads, done.stdout.splitlines()))


@pytest.mark.parametrize(
    "command",
    [
        HOLD % (60, "sleep 20"),
        f"for n in 1 2 3 4; do {HOLD % (15, 'sleep 20')} & done; wait",
        "head -c 30M /dev/zero >/tmp/a; head -c 30M /dev/zero >/dev/shm/b; sleep 20",
    ],
    ids=["one process", "several together", "files in memory"],
)
def test_a_command_that_takes_too_much_memory_is_ended_and_told_why(tmp_path, command):
    ran = sh(tmp_path, command, memory_mb=40)
    assert ran.exit_code == 137 and "over 40 MiB of memory" in ran.output


def test_memory_that_processes_share_counts_once(tmp_path):
    command = HOLD % (20, "fork; fork; select undef, undef, undef, 0.4")
    assert sh(tmp_path, command, memory_mb=40) == shell.Ran(0, "")


def test_a_command_with_too_many_processes_is_ended_and_told_why(tmp_path):
    ran = sh(tmp_path, "for n in $(seq 20); do sleep 20 & done; wait", processes=10)
    assert ran.exit_code == 137 and "over 10 processes" in ran.output


def test_the_kernel_is_told_to_refuse_a_fork_bomb_and_to_kill_the_command_first(tmp_path):
    assert sh(tmp_path, "ulimit -Hu; cat /proc/self/oom_score_adj").output == "2064\n1000\n"


def test_a_command_is_ended_before_the_disk_fills_and_the_next_can_clear_it(tmp_path):
    fills = [
        "yes > build.log",
        "fallocate -l 63M big",
        "perl -e 'for (1..1e5) { open F, \">$_\"; print F 1 x 20000 }'",
    ]
    roomy, clear = {"keep_free_mb": 32}, "find . -type f -delete"
    commands = [(roomy, it) for fill in fills for it in (fill, clear)]
    results = on_a_small_disk(tmp_path, *commands)
    for code, output, free_bytes, _ in results[::2]:
        assert code and "32 MiB of the disk must stay free" in output and free_bytes > 8 * MIB
    assert [it[:2] for it in results[1::2]] == [[0, ""]] * len(fills)


def test_by_default_room_and_inodes_are_kept_with_or_without_a_sandbox(tmp_path):
    slowly = "select undef, undef, undef, 0.005"
    large, empty, unconfined = on_a_small_disk(
        tmp_path,
        ({}, "yes > build.log; code=$?; rm build.log; exit $code"),
        ({}, f"perl -e 'for (1..2e4) {{ open F, \">$_\"; $_ % 200 or {slowly} }}'"),
        ("none", f"perl -e 'for (1..200) {{ print 1 x 500000; {slowly} }}' >1"),
    )
    assert "8 MiB of the disk must stay free" in large[1]
    assert "only a few more files" in empty[1] and empty[3] > 0
    assert "must stay free" in unconfined[1] and unconfined[2] > 0


@pytest.mark.parametrize(
    ("program", "command"),
    [
        ("node", "node -e 'new WebAssembly.Memory({initial: 1}); setTimeout(() => {}, 200)'"),
        ("java", "java -version"),
    ],
)
def test_runtimes_that_reserve_gigabytes_run_under_a_small_limit(tmp_path, program, command):
    if sh(tmp_path, f"command -v {program}").exit_code:
        pytest.skip(f"needs {program} among the system's programs")
    assert sh(tmp_path, command, memory_mb=200).exit_code == 0
