"""A script that runs one command, and ends all its processes when it exits or the Host lets go.

    reaper.py LIFELINE_FD [OPTION...] -- PROGRAM [ARGUMENT...]

    remove=FILE               Remove this file afterwards.
    disk=BYTES,FILES,FOLDER   End the command before less than this is free on the folder's disk.
    sandbox=BYTES,PROCESSES   PROGRAM is bubblewrap. End it if what it runs takes more than this.
    proxy=FD,PORT             Listen on this port in the sandbox, and send the socket over FD.

The limits are watched from here so that they hold however busy the Host is.
The kernel closes the Host's end of the lifeline however the Host dies, which no signal handler
could match. This starts for every command, so it imports little, and nothing of the package.
"""

import os
import resource
import select
import signal
import sys
import time
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36
NS_GET_USERNS = 0xB701
MIB = 1 << 20
KILLED = 128 + signal.SIGKILL
# A look comes before a command that went this fast could use up what is left to it.
FASTEST_BYTES_PER_SECOND = 4 << 30
FASTEST_FILES_PER_SECOND = 200_000
SHORTEST_WAIT_SECONDS = 0.005
MEMORY_WAIT_SECONDS = 0.1
LONGEST_WAIT_SECONDS = 0.5
# A file in memory costs the kernel about this much, even if it is empty.
INODE_BYTES = 1024


class OverLimit(Exception):
    """Its message tells the model why the command was ended."""


class DiskGuard:
    """Keeps room on one disk. A command that takes none may run on a full one, to clear it."""

    def __init__(self, option: str) -> None:
        kept_bytes, kept_files, self.folder = option.split(",", 2)
        self.kept_bytes, self.kept_files = int(kept_bytes), int(kept_files)
        self.most_bytes, self.most_files = self.free()

    def free(self) -> tuple[int, int]:
        disk = os.statvfs(self.folder)
        return disk.f_bavail * disk.f_frsize, disk.f_favail

    def look(self, margin_bytes: int = 0) -> float:
        """Raises OverLimit, or returns the seconds until the next look."""
        free, files = self.free()
        self.most_bytes, self.most_files = max(self.most_bytes, free), max(self.most_files, files)
        # The Host and other programs write too, so a small loss is not held against the command.
        if free < min(self.kept_bytes + margin_bytes, self.most_bytes - min(MIB, free // 16)):
            raise self.full()
        if files < min(self.kept_files, self.most_files - min(100, files // 16)):
            raise self.full("the disk has room for only a few more files")
        seconds = (free - self.kept_bytes) / FASTEST_BYTES_PER_SECOND
        if self.kept_files:
            seconds = min(seconds, (files - self.kept_files) / FASTEST_FILES_PER_SECOND)
        return seconds

    def full(self, cause: str = "") -> OverLimit:
        kept = f"{self.kept_bytes // MIB:,} MiB of the disk must stay free (`sandbox.keep_free_mb`)"
        return OverLimit(
            f"{cause or kept}. What it wrote is still there: delete what is not needed"
        )


class SandboxGuard:
    """Adds up what all of a sandbox's processes take, which no limit on one process could."""

    def __init__(self, option: str) -> None:
        self.most_bytes, self.most_processes = map(int, option.split(","))
        self.root = ""
        self.next_look = time.monotonic() + MEMORY_WAIT_SECONDS

    def look(self) -> float:
        """Raises OverLimit, or returns the seconds until the next look."""
        if (now := time.monotonic()) >= self.next_look:
            self.next_look = now + MEMORY_WAIT_SECONDS
            # Until bubblewrap has set the sandbox up, its /proc is missing or is the machine's.
            if os.stat(f"{self.root}/proc").st_dev != os.stat("/proc").st_dev:
                self.measure()
        return self.next_look - now

    def measure(self) -> None:
        pids = list(filter(str.isdigit, os.listdir(f"{self.root}/proc")))
        each = [self.numbers(pid, "status") for pid in pids]
        if sum(it.get(b"Threads:", 0) for it in each) > self.most_processes:
            most = f"{self.most_processes:,} processes and threads"
            raise OverLimit(f"it ran over {most} at once (`sandbox.processes`)")
        room = self.most_bytes
        for disk in (os.statvfs(self.root + folder) for folder in ("/tmp", "/dev/shm")):
            room -= (disk.f_blocks - disk.f_bfree) * disk.f_frsize
            room -= (disk.f_files - disk.f_ffree) * INODE_BYTES
        sizes = [self.total(it, b"RssAnon: RssShmem: VmSwap:") for it in each]
        if sum(sizes) > room:
            # That counts a page once for each process that shares it. This is exact, but slow.
            for index, pid in enumerate(pids):
                if b"Pss_Anon:" in (exact := self.numbers(pid, "smaps_rollup")):
                    sizes[index] = self.total(exact, b"Pss_Anon: Pss_Shmem: SwapPss:")
                elif not os.path.exists(f"{self.root}/proc/{pid}"):
                    sizes[index] = 0
        if sum(sizes) > room:
            most = f"{self.most_bytes // MIB:,} MiB of memory, with its files in /tmp"
            raise OverLimit(f"it took over {most} (`sandbox.memory_mb`)")
        if sum(sizes) < room // 8 and room > 4096 * MIB:
            self.next_look += LONGEST_WAIT_SECONDS - MEMORY_WAIT_SECONDS

    def numbers(self, pid: str, name: str) -> dict[bytes, int]:
        with suppress(OSError), open(f"{self.root}/proc/{pid}/{name}", "rb") as file:
            rows = map(bytes.split, file.read().split(b"\n"))
            return {row[0]: int(row[1]) for row in rows if row[1:] and row[1].isdigit()}
        return {}

    @staticmethod
    def total(numbers: dict[bytes, int], names: bytes) -> int:
        return 1024 * sum(numbers.get(name, 0) for name in names.split())


def hand_over_listener(pid: int, handover: int, port: int) -> None:
    """Make the proxy's socket in the network of process `pid`, from a child that joins it."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        import _socket
        import ctypes
        import fcntl

        libc = ctypes.CDLL(None, use_errno=True)
        network = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
        # Joining the user namespace that owns the network gives the right to join the network.
        libc.setns(fcntl.ioctl(network, NS_GET_USERNS), 0)
        if libc.setns(network, 0):
            raise OSError(os.strerror(ctypes.get_errno()))
        listener = _socket.socket()
        # The loopback may not be up yet, and the sandbox has no other address.
        listener.bind(("", port))
        listener.listen(1024)
        fd = listener.fileno().to_bytes(4, sys.byteorder)
        sender = _socket.socket(fileno=handover)
        sender.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, fd)])
    except FileNotFoundError:
        pass  # Bubblewrap has failed, and has said why.
    except OSError as error:
        print(f"wakeful: the sandbox can reach no host: {error}", file=sys.stderr)
    finally:
        os._exit(0)


def spawn(argv: list[str]) -> int:
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    return os.posix_spawnp(
        argv[0], argv, os.environ, setpgroup=0, setsigmask=(), setsigdef=ignored_by_python
    )


def spawn_sandbox(argv: list[str], sandbox: SandboxGuard, proxies: list[list[int]]) -> int:
    """Bubblewrap names its first process, and then holds the command until the gate is closed."""
    (info, their_info), (their_gate, gate) = os.pipe(), os.pipe()
    for fd in (their_info, their_gate):
        os.set_inheritable(fd, True)
    command = spawn(
        [argv[0], "--info-fd", str(their_info), "--block-fd", str(their_gate), *argv[1:]]
    )
    os.close(their_info)
    with open(info, "rb") as file:
        pid = file.read().partition(b'"child-pid":')[2].replace(b",", b" ").split()[:1]
    if pid:
        sandbox.root = f"/proc/{int(pid[0])}/root"
        for handover, port in proxies:
            hand_over_listener(int(pid[0]), handover, port)
    os.close(gate)
    return command


def yield_to_the_host(disks: list[DiskGuard]) -> None:
    """Set what the command inherits: it dies first if memory runs out, and dumps no core."""
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # One call, such as `fallocate`, can take a whole disk between two looks.
    for disk in disks:
        room = max(MIB, disk.most_bytes - disk.kept_bytes)
        with suppress(ValueError):  # The limit is lower already.
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))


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


def wait(command: int, lifeline: int, signals: int, limits: list[DiskGuard | SandboxGuard]) -> int:
    """The command's exit code, or that of a killed one if it is to be ended."""
    poll = select.poll()
    poll.register(lifeline, select.POLLIN)
    poll.register(signals, select.POLLIN)
    while True:
        seconds = LONGEST_WAIT_SECONDS
        for limit in limits:
            with suppress(OSError):  # The sandbox is starting or ending.
                seconds = min(seconds, limit.look())
        ready = dict(poll.poll(1000 * max(seconds, SHORTEST_WAIT_SECONDS)))
        if lifeline in ready or (ready and set(os.read(signals, 4096)) != {signal.SIGCHLD}):
            return KILLED
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == command:
                code = os.waitstatus_to_exitcode(ended[1])
                return code if code >= 0 else 128 - code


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
    lifeline, argv = int(arguments[0]), arguments[split + 1 :]
    options: dict[str, list[str]] = {"remove": [], "disk": [], "sandbox": [], "proxy": []}
    for name, _, value in (option.partition("=") for option in arguments[1:split]):
        options[name].append(value)
    disks, sandboxes = (
        list(map(DiskGuard, options["disk"])),
        list(map(SandboxGuard, options["sandbox"])),
    )
    proxies = [list(map(int, option.split(","))) for option in options["proxy"]]
    for fd in (lifeline, *(handover for handover, _ in proxies)):
        os.set_inheritable(fd, False)
    adopt_orphans()
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    # Without a sandbox, a command may write a large file to some other disk.
    yield_to_the_host(disks if sandboxes else [])
    try:
        command = spawn_sandbox(argv, sandboxes[0], proxies) if sandboxes else spawn(argv)
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", file=sys.stderr)
        return 127
    code = KILLED
    try:
        try:
            code = wait(command, lifeline, signals, [*disks, *sandboxes])
        finally:
            end_all(command)
            for path in options["remove"]:
                with suppress(OSError):
                    os.unlink(path)
        # The kernel's limit on a file's size may have stopped the command before a look did.
        for disk in disks if code and sandboxes else ():
            if code == 128 + signal.SIGXFSZ:
                raise disk.full()
            with suppress(OSError):
                disk.look(margin_bytes=MIB)
    except OverLimit as why:
        print(f"\nwakeful: the command was ended, because {why}.", file=sys.stderr)
    return code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
