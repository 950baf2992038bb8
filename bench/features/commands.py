"""The client commands as processes, and the event stream."""

from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile

from wakeful.cli.client import Client
from wakeful.cli.event_stream import follow

from ..measure import typical_ms
from ..scratch import command, scratch_daemon

SIZE = "100 Sources"
SENDERS = 8
QUESTION = "How is the build?"


def run(scale: int) -> dict[str, float]:
    def admit(number: int) -> None:
        daemon.post("/v1/bots/ada/events", topic="ci.passed", text=f"Run {number} passed. " * 9)

    def replay() -> None:
        events = follow(Client(daemon.home, daemon.env), "ada", after=0)
        list(takewhile(lambda event: event["type"] != "caught_up", events))

    quiet = {"name": "quiet", "match": {"kind": "event"}, "wake": "silent"}
    with scratch_daemon(ada={"policy": [quiet]}) as daemon, ThreadPoolExecutor(SENDERS) as pool:
        daemon.start()
        list(pool.map(admit, range(100 * scale)))
        # The first model call loads the provider's library.
        command(daemon, "send", "Hello.", "--wait")
        return {
            "inbox, command": typical_ms(command, daemon, "inbox"),
            "inbox --all, command": typical_ms(command, daemon, "inbox", "--all"),
            "event stream replayed, HTTP": typical_ms(replay),
            "send --wait, command": typical_ms(command, daemon, "send", "ada", QUESTION, "--wait"),
            "chat of one line, command": typical_ms(command, daemon, "chat", stdin=QUESTION + "\n"),
            "send, command": typical_ms(command, daemon, "send", "ada", "One more thing."),
        }
