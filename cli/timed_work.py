"""What the commands for schedules and for watches share."""

from argparse import Namespace

from .client import Client, Json, path
from .command import ANY_BOT, JSON, flag
from .output import print_json

ACTIVE_OR_ALL = ANY_BOT, flag("--all", "also those that have ended"), JSON


def listed(kind: str, arguments: Namespace) -> list[Json]:
    state = None if arguments.all else "active"
    return list(Client(arguments.home).items(path(kind), bot=arguments.bot, state=state))


def when(item: Json) -> str:
    if item["cron"]:
        return f"{item['cron']} {item['timezone']}"
    return f"every {item['every_seconds']:.10g} s" if item["every_seconds"] else "once"


def cancel_one(kind: str, arguments: Namespace) -> None:
    item = Client(arguments.home).post(path(kind, arguments.id, "cancel"))
    if arguments.json:
        print_json(item)
    elif item["name"]:
        print(f"Cancelled {item['id']}, until `{item['name']}` is edited in its YAML.")
    else:
        print(f"Cancelled {item['id']}.")
