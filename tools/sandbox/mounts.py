"""What a sandboxed command sees of the file system, as bubblewrap's arguments."""

import glob
import os
import socket
import stat
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from ...core.errors import Refusal
from ..safe_open import open_at, real

PROGRAMS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store")
# /etc is shown by name, since file modes would hide nothing from a Host that is root.
_ETC = """
    alternatives ca-certificates crypto-policies fonts group java*/*.cfg java*/*.properties
    java*/security ld.so.cache ld.so.conf ld.so.conf.d locale.alias localtime magic maven/m2.conf
    maven/logging mime.types nsswitch.conf os-release passwd pki/ca-trust pki/java pki/tls/cert.pem
    pki/tls/certs/ca-* pki/tls/openssl.cnf protocols services ssl/ca-bundle.pem ssl/cert.pem
    ssl/certs ssl/openssl.cnf terminfo timezone
"""
_ETC_FOR_NETWORK = " gai.conf host.conf hosts resolv.conf"
_TMP_BYTES = 2 << 30
# Bubblewrap's time grows by the square of this.
MAX_FIXED = 1000


class Mounts:
    """What a sandbox can see, which at first is only the system's programs."""

    def __init__(self, *, network: bool, sized: bool) -> None:
        size = ["--size", str(_TMP_BYTES)] if sized else []
        self._steps: dict[Path, list[str]] = {
            Path("/proc"): ["--proc"],
            Path("/dev"): ["--dev"],
            Path("/dev/shm"): [*size, "--tmpfs"],
            Path("/tmp"): [*size, "--tmpfs"],
        }
        self._shown: list[Path] = []
        # Root needs no capability to write the kernel's settings in /proc/sys.
        self._sealed = [Path("/dev"), Path("/proc")]
        self.fds: list[int] = []
        for path in filter(Path.exists, map(Path, PROGRAMS)):
            self.show(path)
        for pattern in (_ETC + _ETC_FOR_NETWORK * network).split():
            for name in glob.glob(f"/etc/{pattern}"):
                self._steps[Path(name)] = ["--ro-bind-try", name]

    def _visible(self, path: Path) -> bool:
        return any(path.is_relative_to(shown) for shown in self._shown)

    def show(self, path: Path, *, writable: bool = False) -> None:
        """Mount a path at its real location, so that what is hidden in it is hidden under every
        name."""
        target = real(path)
        self._steps[target] = ["--bind" if writable else "--ro-bind", str(target)]
        self._shown.append(target)
        if target != path:
            self._steps.setdefault(path, ["--symlink", str(target)])

    def name_loopback(self, files: ExitStack) -> None:
        """Give the sandbox a hosts file of its own, since the machine's names its network."""
        # It is a pipe because some builds of Python, such as conda's, have no `memfd_create`.
        fd, other_end = os.pipe()
        files.callback(os.close, fd)
        with open(other_end, "wb") as hosts:
            hosts.write(f"127.0.0.1 localhost {socket.gethostname()}\n::1 localhost\n".encode())
        self.fds.append(fd)
        self._steps[Path("/etc/hosts")] = ["--ro-bind-data", str(fd)]

    def hide(self, path: Path) -> bool:
        """Covers a folder that would be seen, unless it is itself shown. Says whether it did."""
        if path in self._shown or not self._visible(path) or not os.path.isdir(path):
            return False
        self._steps[path] = ["--tmpfs"]
        self._sealed.append(path)
        return True

    def fix(
        self, workspace: Path, frozen: Iterable[Path], hidden: list[Path], files: ExitStack
    ) -> None:
        """Makes `frozen` read-only, and the way to it and to `hidden` impossible to rename.

        Another command may be changing the workspace, so these are mounted by descriptor.
        """

        def reachable(path: Path) -> bool:
            return workspace in path.parents and not any(map(path.is_relative_to, hidden))

        frozen = {p for p in frozen if reachable(p) and os.path.exists(p) and real(p) == p}
        # Bubblewrap reads the whole table of mounts for each one it adds, so none is made twice.
        frozen = {path for path in frozen if frozen.isdisjoint(path.parents)}
        ways = {way for path in (*frozen, *hidden) for way in path.parents if reachable(way)}
        if len(frozen | ways) > MAX_FIXED:
            raise Refusal(
                "too_large",
                f"{workspace} has too many git repositories: guarding them takes over "
                f"{MAX_FIXED:,} mounts; name a smaller `workspace`",
            )
        for path in frozen | ways:
            fd = open_at(workspace, path, os.O_PATH)  # it may not be readable
            files.callback(os.close, fd)
            if stat.S_ISLNK(os.fstat(fd).st_mode):
                raise OSError(f"{path} has become a symlink")
            self.fds.append(fd)
            read_only = path in frozen or not frozen.isdisjoint(path.parents)
            self._steps[path] = ["--ro-bind-fd" if read_only else "--bind-fd", str(fd)]

    def arguments(self) -> list[str]:
        arguments = []
        links: list[Path] = []
        for path in sorted(self._steps, key=lambda path: len(path.parts)):
            step = self._steps[path]
            if step[0] in ("--symlink", "--ro-bind-try", "--ro-bind-data"):
                if self._visible(path) or any(map(path.is_relative_to, links)):
                    continue  # it is there already
                links.append(path)
            arguments += [*step, str(path)]
        for path in (*self._sealed, *{Path("/")}.difference(self._shown)):
            arguments += ["--remount-ro", str(path)]
        return arguments
