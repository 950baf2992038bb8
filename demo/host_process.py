"""The demo's throwaway home, and the Host process on it."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..core.errors import Mistake

BOT = "ada"
SETTINGS = """\
listen: {listen}
models:
  default: {{provider: openai, model: scripted, context_tokens: 1000000}}
"""
PROFILE = """\
persona: You keep the build green. You are a scripted model, in a demo.
# The script's one command is fixed, and only reads a file of the demo's own.
sandbox: none
tools: {shell: ask}
"""
LOG = """\
passed test_login
passed test_search
FAILED test_checkout, whose card expired in December
passed test_refund
"""
ENDINGS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


class DemoHost:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.url = "http://127.0.0.1:0"
        self._host: subprocess.Popen[str] | None = None
        for name, text in (f"bots/{BOT}.yaml", PROFILE), (f"workspaces/{BOT}/nightly.log", LOG):
            (home / name).parent.mkdir(parents=True)
            (home / name).write_text(text)

    def start(self) -> int:
        """Start the Host and return its process id. A restart keeps the address for open pages."""
        listen = self.url.removeprefix("http://")
        (self.home / "wakeful.yaml").write_text(SETTINGS.format(listen=listen))
        log = self.home / "host.log"
        with log.open("w") as errors:
            self._host = host = subprocess.Popen(
                [sys.executable, "-P", "-m", __package__, self.home],
                env={k: v for k, v in os.environ.items() if not k.startswith("WAKEFUL_")},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                # Its own session keeps the terminal's Ctrl-C from the Host; the demo handles that.
                start_new_session=True,
            )
        assert host.stdout
        if not (url := host.stdout.readline().strip()):
            host.wait()
            raise Mistake(f"the demo's Host did not start: {log.read_text().strip()}")
        self.url = url
        return host.pid

    def kill(self) -> None:
        if self._host:
            with self._host as host:
                host.kill()
            self._host = None


@contextmanager
def demo_host() -> Iterator[DemoHost]:
    """Provide a Host in a temporary home, and remove both however the block ends."""
    for number in ENDINGS:
        signal.signal(number, _exit_on_signal)
    with TemporaryDirectory(prefix="wakeful-demo-") as folder:
        host = DemoHost(Path(folder))
        try:
            yield host
        finally:
            _ignore_signals()
            host.kill()


def _exit_on_signal(number: int, _: object) -> None:
    _ignore_signals()
    sys.exit(128 + number)


def _ignore_signals() -> None:
    """A second Ctrl-C must not cut the clearing up short."""
    for number in ENDINGS:
        signal.signal(number, signal.SIG_IGN)
