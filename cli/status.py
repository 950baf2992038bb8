"""`wakeful status`."""

from argparse import Namespace

from .client import Client, Json, path
from .command import JSON, command
from .output import print_fields, print_json, print_table

SHOWN_BOTS = 5


@command(JSON)
def status(arguments: Namespace) -> None:
    """Show how the Host stands, and what is held. Exit 1 if no Host answers."""
    found = Client(arguments.home).get(path("status"))
    if arguments.json:
        print_json(found)
        return
    uptime = _duration(found["uptime_seconds"])
    approvals, repairs = found["pending_approvals"], found["needs_repair"]
    print_fields(
        {
            "Host": f"pid {found['pid']}, version {found['version']}, up {uptime}",
            "Paused": (found["paused"] and "yes; `wakeful resume` lets work go on") or None,
            "Disk": (found["disk_full"] and "FULL; all work waits until there is room") or None,
            "Journal": f"{found['facts']:,} Facts",
            "Bots": f"{len(found['bots']):,}",
            "Running": f"{found['running_turns']:,} Turns",
            "Backlog": f"{found['backlog']:,} pending Sources{_by_bot(found, 'backlog')}",
            "Approvals": f"{approvals:,} waiting" + ("; see `wakeful approvals`" * bool(approvals)),
            "To repair": f"{repairs:,} Sources{_by_bot(found, 'needs_repair')}"
            + ("; see `wakeful retry` and `wakeful dismiss`" * bool(repairs)),
        }
    )
    print()
    rows = [
        (it["bot"], it["assignment_id"] or it["turn_id"], it["hold"], it["reason"])
        for it in found["held"]
    ]
    print_table(("held", "id", "for", "why"), rows, "Nothing is held.")
    if more := found["held_count"] - len(rows):
        print(f"… and {more:,} more.")


def _by_bot(found: Json, field: str) -> str:
    bots = sorted((bot for bot in found["bots"] if bot[field]), key=lambda bot: -bot[field])
    parts = [f"{bot['name']} {bot[field]:,}" for bot in bots[:SHOWN_BOTS]]
    return f" ({', '.join(parts + ['…'] * (len(bots) > SHOWN_BOTS))})" if bots else ""


def _duration(seconds: float) -> str:
    minutes, hours, days = int(seconds // 60), int(seconds // 3600), int(seconds // 86400)
    if days:
        return f"{days} d {hours % 24} h"
    return f"{hours} h {minutes % 60} min" if hours else f"{minutes} min {int(seconds % 60)} s"
