"""`wakeful status`."""

from argparse import Namespace

from ..client import Client, Json, path
from ..command import JSON, command
from ..output import in_units, print_fields, print_json, print_table

SHOWN_ALERTS = 10
SHOWN_BOTS = 5
SHOWN_SENDERS = 10
SHOWN_BYTES = 52 << 10


@command(JSON)
def status(arguments: Namespace) -> None:
    """Show how the Host stands, and what is held. Exit 1 if no Host answers."""
    client = Client(arguments.home)
    found: Json = client.get(path("status")) | {"disk": client.get(path("disk"))}
    if arguments.json:
        print_json(found)
        return
    print_fields(_summary(found))
    print()
    if newest := found["alerts"][-SHOWN_ALERTS:]:
        alerts = [(it["id"], it["count"], it["text"].partition("\n")[0]) for it in newest]
        print_table(("alert", "times", "what"), alerts, "")
        print()
    held = [
        (it["bot"], it["assignment_id"] or it["turn_id"], it["hold"], it["reason"])
        for it in found["held"]
    ]
    print_table(("bot", "held", "for", "why"), held, "Nothing is held.")
    if more := found["held_count"] - len(held):
        print(f"… and {more:,} more.")
    if senders := found["refused_senders"][-SHOWN_SENDERS:]:
        print()
        refused = [
            (
                it["bot"],
                it["id"],
                it["count"],
                f"channels.{it['channel']}.{it['setting']}",
                it["name"],
            )
            for it in senders
        ]
        print_table(("bot", "refused", "times", "not listed in", "name"), refused, "")


def _summary(found: Json) -> dict[str, object]:
    approvals, repairs = found["pending_approvals"], found["needs_repair"]
    alerts = len(found["alerts"])
    uptime = _duration(found["uptime_seconds"])
    refused = sum(it["count"] for it in found["refused"])
    return {
        "Host": f"pid {found['pid']}, version {found['version']}, up {uptime}",
        "Role": found.get("role"),
        "Paused": "yes; `wakeful resume` lets work go on" if found["paused"] else None,
        "Disk": "FULL; all work waits until there is room" if found["disk_full"] else None,
        "Room": _room(found["disk"]),
        "Open Alerts": f"{alerts:,}; see `wakeful alerts`" if alerts else "0",
        "Facts": f"{found['facts']:,}",
        "Bots": f"{len(found['bots']):,}",
        "Running Turns": f"{found['running_turns']:,}",
        "Pending Sources": f"{found['backlog']:,}{_by_bot(found, 'backlog')}",
        "Pending approvals": f"{approvals:,}; see `wakeful approvals`" if approvals else "0",
        "Sources to repair": f"{repairs:,}{_by_bot(found, 'needs_repair')}"
        + ("; see `wakeful retry` and `wakeful dismiss`" if repairs else ""),
        "Refused by channels": f"{refused:,}" if refused else None,
    }


def _room(disk: Json) -> str:
    used = disk["used_bytes"]
    parts = ", ".join(
        f"{part} {in_units(size)}" for part, size in used.items() if size >= SHOWN_BYTES
    )
    taken = (
        f"the home takes {in_units(sum(used.values()))}" if used else "the home is being measured"
    )
    return f"{in_units(disk['free_bytes'])} free; {taken}" + (f" ({parts})" if parts else "")


def _by_bot(found: Json, field: str) -> str:
    bots = sorted((bot for bot in found["bots"] if bot[field]), key=lambda bot: -bot[field])
    parts = [f"{bot['name']} {bot[field]:,}" for bot in bots[:SHOWN_BOTS]]
    return f" ({', '.join(parts + ['…'] * (len(bots) > SHOWN_BOTS))})" if bots else ""


def _duration(seconds: float) -> str:
    minutes, hours, days = int(seconds // 60), int(seconds // 3600), int(seconds // 86400)
    if days:
        return f"{days} d {hours % 24} h"
    return f"{hours} h {minutes % 60} min" if hours else f"{minutes} min {int(seconds % 60)} s"
