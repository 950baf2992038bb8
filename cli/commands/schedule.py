"""`wakeful schedule`."""

from argparse import Namespace

from ..client import Client, Json, path
from ..command import ANY_BOT, JSON, Group, argument, command, flag
from ..listing import print_items
from ..output import local_time, print_json, print_table


@command(
    ANY_BOT,
    flag("--all", "also those that have ended"),
    JSON,
)
def list_schedules(arguments: Namespace) -> None:
    """List the active schedules."""
    state = None if arguments.all else "active"
    items = list(Client(arguments.home).items(path("schedules"), bot=arguments.bot, state=state))
    print_items(items, arguments, _print_schedules)


def _print_schedules(items: list[Json]) -> None:
    heads = "id", "bot", "conversation", "name", "when", "next", "text"
    print_table(heads, map(_row, items), "No schedules.")


def _row(item: Json) -> tuple[object, ...]:
    when = "once"
    if item["cron"]:
        when = f"{item['cron']} {item['timezone']}"
    elif item["every_seconds"]:
        when = f"every {item['every_seconds']:.10g} s"
    due = local_time(item["next_at"]) or item["state"]
    return item["id"], item["bot"], item["conversation"], item["name"], when, due, item["text"]


@command(argument("id", metavar="ID", help="from `wakeful schedule list`"), JSON)
def cancel(arguments: Namespace) -> None:
    """Cancel a schedule."""
    item = Client(arguments.home).post(path("schedules", arguments.id, "cancel"))
    if arguments.json:
        print_json(item)
    elif item["name"]:
        print(f"Cancelled {item['id']}, until `{item['name']}` is edited in its YAML.")
    else:
        print(f"Cancelled {item['id']}.")


SCHEDULE: Group = {"list": list_schedules, "cancel": cancel}
