"""`wakeful schedule`."""

from argparse import Namespace

from ..client import Json
from ..command import JSON, Group, argument, command
from ..listing import print_items
from ..output import local_time, print_table
from ..timed_work import ACTIVE_OR_ALL, cancel_one, listed, when


@command(*ACTIVE_OR_ALL)
def list_schedules(arguments: Namespace) -> None:
    """List the active schedules."""
    print_items(listed("schedules", arguments), arguments, _print_schedules)


def _print_schedules(items: list[Json]) -> None:
    heads = "id", "bot", "conversation", "name", "when", "next", "text"
    print_table(heads, map(_row, items), "No schedules.")


def _row(item: Json) -> tuple[object, ...]:
    due = local_time(item["next_at"]) or item["state"]
    return (
        item["id"],
        item["bot"],
        item["conversation"],
        item["name"],
        when(item),
        due,
        item["text"],
    )


@command(argument("id", metavar="ID", help="from `wakeful schedule list`"), JSON)
def cancel(arguments: Namespace) -> None:
    """Cancel a schedule."""
    cancel_one("schedules", arguments)


SCHEDULE: Group = {"list": list_schedules, "cancel": cancel}
