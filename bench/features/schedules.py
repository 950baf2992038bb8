"""Setting, firing, listing and cancelling schedules, with 50 of them for each unit of scale."""

import time
from collections.abc import Callable
from statistics import median

from daemon import Daemon, ModelServer
from rig import Rig

from ..measure import disk_folder, median_ms

SECONDS = 0.3


def _seconds(act: Callable[[], object]) -> float:
    began = time.perf_counter()
    act()
    return time.perf_counter() - began


def _ms(act: Callable[[], object]) -> float:
    return median_ms(lambda: _seconds(act), SECONDS)


def run(scale: int) -> dict[str, float]:
    entries = [
        {"name": f"job-{n}", "cron": f"{n % 60} {n % 24} * * *", "text": "Stretch.", "plain": True}
        for n in range(50 * scale)
    ]
    ada = {"timezone": "Europe/Paris", "schedules": entries}
    with disk_folder() as folder, ModelServer() as model:
        rig = Rig(folder / "rules", ada=ada)
        times = {"schedules, all fire once, rules": _ms(lambda: rig.wait(86400))}
        rig.send()
        for tool, given in ("set", {"text": "x", "at": "friday 09:00"}), ("list", {}):
            name = "set_schedule" if tool == "set" else "list_schedules"
            took = [_seconds(lambda n=name, g=given: rig.use(n, **g)) for _ in range(5)]
            times[f"schedule {tool}, tool"] = median(took) * 1000
        daemon = Daemon(folder, model)
        daemon.configure(ada=ada)
        try:
            daemon.start("--paused")
            times["schedule list, HTTP"] = _ms(lambda: daemon.items("/v1/schedules"))
            times["schedule list, CLI"] = _ms(lambda: daemon.cli("schedule", "list"))
            times["schedules, reload, HTTP"] = _ms(lambda: daemon.post("/v1/reload"))
            paths = [f"/v1/schedules/{it['id']}/cancel" for it in daemon.items("/v1/schedules")]
            took = [_seconds(lambda path=path: daemon.post(path)) for path in paths[:30]]
            return times | {"schedule cancel, HTTP": median(took) * 1000}
        finally:
            daemon.kill()
            model.shutdown()
