"""Raising and listing Alerts, and emptying a backlog."""

from support.rig import Rig

from wakeful.core.alerts.rules import RaiseAlert
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.sources.rules import DismissPending

from ..measure import once_ms, typical_ms
from ..scratch import command, scratch_daemon

SIZE = "5 open Alerts, 1,000 pending Sources"


def run(scale: int) -> dict[str, float]:
    bots = {f"bot{n}": {"budget": {"tokens_per_day": 0}} for n in range(5 * scale)}
    with scratch_daemon(**bots) as daemon:
        rig = Rig(daemon.home.parent / "rules", **bots)
        daemon.start()
        for bot in bots:
            rig.send(bot=bot)
            daemon.send("hello", bot)
        for _ in range(1000 * scale):
            rig.event(bot="bot0")
        return {
            "an Alert is counted, rules": typical_ms(rig.do, RaiseAlert("pump", "It is down.")),
            "dismiss 1,000 pending, rules": once_ms(rig.do, DismissPending("bot0", by=THE_OWNER)),
            "alerts, HTTP": typical_ms(daemon.items, "/v1/alerts"),
            "alerts, command": typical_ms(command, daemon, "alerts"),
        }
