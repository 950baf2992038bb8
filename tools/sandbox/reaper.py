"""A script that runs one command, and ends all its processes when it exits or the Host lets go.

    reaper.py LIFELINE_FD [FILE_TO_REMOVE...] -- PROGRAM [ARGUMENT...]

The kernel closes the Host's end of the lifeline however the Host dies, which no signal handler
could match. This starts for every command, so it imports little, and nothing of the package.
"""

import os
import select
import signal
import sys
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """A daemon leaves the command's process group, but on Linux it then becomes our child."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def children() -> list[int]:
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as stat:
            if stat.read().rpartition(b")")[2].split()[1:2] == [b"%d" % os.getpid()]:
                found.append(int(pid))
    return found


def wait(command: int, lifeline: int, signals: int) -> int:
    """The command's exit code, or that of a killed one if it is to be ended."""
    poll = select.poll()
    poll.register(lifeline, select.POLLIN)
    poll.register(signals, select.POLLIN)
    while lifeline not in dict(poll.poll()) and set(os.read(signals, 4096)) == {signal.SIGCHLD}:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == command:
                code = os.waitstatus_to_exitcode(ended[1])
                return code if code >= 0 else 128 - code
    return 128 + signal.SIGKILL


def end_all(command: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(command, signal.SIGKILL)
    # Each death may hand us more orphans. Only a child that changed its user can refuse.
    with suppress(ChildProcessError, PermissionError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for child in children():
                    os.kill(child, signal.SIGKILL)
                os.wait()


def main(arguments: list[str]) -> int:
    split = arguments.index("--")
    lifeline, leftovers, argv = int(arguments[0]), arguments[1:split], arguments[split + 1 :]
    os.set_inheritable(lifeline, False)
    adopt_orphans()
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    try:
        command = os.posix_spawnp(
            argv[0], argv, os.environ, setpgroup=0, setsigmask=(), setsigdef=ignored_by_python
        )
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", file=sys.stderr)
        return 127
    try:
        return wait(command, lifeline, signals)
    finally:
        end_all(command)
        for path in leftovers:
            with suppress(OSError):
                os.unlink(path)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
