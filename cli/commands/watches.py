"""`wakeful watches`."""

from argparse import Namespace

from ..client import Json
from ..command import JSON, Group, argument, command
from ..listing import print_items
from ..output import headed, local_time, print_table
from ..timed_work import ACTIVE_OR_ALL, cancel_one, listed, when


@command(*ACTIVE_OR_ALL)
def list_watches(arguments: Namespace) -> None:
    """List the active watches, and why any of them fails."""
    print_items(listed("watches", arguments), arguments, _print_watches)


def _print_watches(items: list[Json]) -> None:
    heads = "id", "bot", "name", "state", "when", "last change", "looks at"
    print_table(heads, map(_row, items), "No watches.")
    for item in filter(_is_failing, items):
        print(headed(f"{item['id']} fails:", item["error"]))


def _is_failing(item: Json) -> bool:
    return bool(item["error"]) and item["state"] == "active"


def _row(item: Json) -> tuple[object, ...]:
    state = "failing" if _is_failing(item) else item["state"]
    changed, target = local_time(item["changed_at"]), f"{item['kind']} {item['target']}"
    return item["id"], item["bot"], item["name"], state, when(item), changed, target


@command(argument("id", metavar="ID", help="from `wakeful watches list`"), JSON)
def cancel(arguments: Namespace) -> None:
    """Cancel a watch."""
    cancel_one("watches", arguments)


WATCHES: Group = {"list": list_watches, "cancel": cancel}
