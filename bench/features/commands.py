"""The client commands as processes, and the event stream, on 100 Sources for each unit of scale."""

import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile

from daemon import Daemon, ModelServer

from wakeful.cli.client import Client
from wakeful.cli.stream import follow

from ..measure import disk_folder, median_ms

SECONDS = 0.2
SENDERS = 8


def _ms(act: Callable[[], object]) -> float:
    def seconds() -> float:
        began = time.perf_counter()
        act()
        return time.perf_counter() - began

    return median_ms(seconds, SECONDS)


def run(scale: int) -> dict[str, float]:
    with disk_folder() as folder, ModelServer() as model:
        daemon = Daemon(folder, model)
        daemon.configure(
            ada={"policy": [{"name": "q", "match": {"kind": "event"}, "wake": "silent"}]}
        )
        try:
            return _measure(daemon.start(), scale)
        finally:
            daemon.kill()
            model.shutdown()


def _measure(daemon: Daemon, scale: int) -> dict[str, float]:
    def admit(number: int) -> None:
        daemon.post("/v1/bots/ada/events", topic="ci.passed", text=f"Run {number} passed. " * 9)

    def command(*words: str, stdin: str = "") -> float:
        return _ms(lambda: daemon.cli(*words, stdin=stdin).check_returncode())

    def replay() -> None:
        events = follow(Client(daemon.home, daemon.env), "ada", after=0)
        list(takewhile(lambda event: event["type"] != "caught_up", events))

    with ThreadPoolExecutor(SENDERS) as pool:
        list(pool.map(admit, range(100 * scale)))
    # The first model call loads the provider's library.
    daemon.cli("send", "Hello.", "--wait").check_returncode()
    return {
        "bare interpreter": _ms(lambda: subprocess.run([sys.executable, "-c", ""], check=True)),
        "--help, CLI": command("--help"),
        "inbox, CLI": command("inbox"),
        "inbox --all, CLI": command("inbox", "--all"),
        "event stream, replay all, HTTP": _ms(replay),
        "send --wait, CLI": command("send", "ada", "How is the build?", "--wait"),
        "chat, one piped line, CLI": command("chat", stdin="How is the build?\n"),
        "send, CLI": command("send", "ada", "One more thing."),
    }
