"""Setting, firing, listing and cancelling schedules."""

from statistics import median

from support.rig import Rig

from ..measure import once_ms, typical_ms
from ..scratch import command, scratch_daemon

SIZE = "50 schedules"


def run(scale: int) -> dict[str, float]:
    entries = [
        {"name": f"job-{n}", "cron": f"{n % 60} {n % 24} * * *", "text": "Stretch.", "plain": True}
        for n in range(50 * scale)
    ]
    ada = {"timezone": "Europe/Paris", "schedules": entries}
    with scratch_daemon(ada=ada) as daemon:
        rig = Rig(daemon.home.parent / "rules", ada=ada)
        times = {"every schedule fires, rules": typical_ms(rig.wait, 86400)}
        rig.send()
        for tool, given in (
            ("set_schedule", {"text": "x", "at": "friday 09:00"}),
            ("list_schedules", {}),
        ):
            times[f"{tool}, tool"] = median(once_ms(rig.use, tool, **given) for _ in range(5))
        daemon.start("--paused")
        paths = [f"/v1/schedules/{it['id']}/cancel" for it in daemon.items("/v1/schedules")]
        return times | {
            "schedule list, HTTP": typical_ms(daemon.items, "/v1/schedules"),
            "schedule list, command": typical_ms(command, daemon, "schedule", "list"),
            "reload of schedules, HTTP": typical_ms(daemon.post, "/v1/reload"),
            "schedule cancel, HTTP": median(once_ms(daemon.post, path) for path in paths[:30]),
        }
