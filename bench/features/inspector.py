"""The inspector's commands and routes."""

from ..history import BOTS, build, middle_turn
from ..measure import once_ms, typical_ms
from ..scratch import command, scratch_daemon

SIZE = "2,000 Facts"


def run(scale: int) -> dict[str, float]:
    with scratch_daemon() as daemon:
        build(daemon.home, 2000 * scale)
        daemon.configure(**BOTS)
        turn = middle_turn(daemon.home)
        commands = {
            "journal why": [turn],
            "journal show": [turn],
            "journal log": ["--tail", "20"],
            "journal prompt": [turn],
            "journal state": ["--at", turn],
            "journal stats": [],
            "journal whatif": ["ada"],
            "journal export": ["--redacted"],
            "usage": ["--by", "rule"],
            "policy test": ["ada", "--topic", "ci.passed"],
        }
        routes = {
            "why": f"/v1/why/{turn}",
            "usage": "/v1/usage?by=rule",
            "policy test": "/v1/bots/ada/policy/test?topic=ci.passed",
        }
        figures = {
            f"{name}, command": once_ms(command, daemon, *name.split(), *words)
            for name, words in commands.items()
        }
        daemon.start()
        return figures | {
            f"{it}, HTTP": typical_ms(daemon.get, path) for it, path in routes.items()
        }
