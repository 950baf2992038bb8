"""`wakeful watches`."""

from argparse import Namespace

from ..client import Client, Json, path
from ..command import ANY_BOT, JSON, Group, argument, command, flag
from ..listing import print_items
from ..output import headed, local_time, print_json, print_table


@command(ANY_BOT, flag("--all", "also those that have ended"), JSON)
def list_watches(arguments: Namespace) -> None:
    """List the active watches, and why any of them fails."""
    state = None if arguments.all else "active"
    items = list(Client(arguments.home).items(path("watches"), bot=arguments.bot, state=state))
    print_items(items, arguments, _print_watches)


def _print_watches(items: list[Json]) -> None:
    heads = "id", "bot", "name", "state", "when", "last change", "looks at"
    print_table(heads, map(_row, items), "No watches.")
    for item in filter(_is_failing, items):
        print(headed(f"{item['id']} fails:", item["error"]))


def _is_failing(item: Json) -> bool:
    return bool(item["error"]) and item["state"] == "active"


def _row(item: Json) -> tuple[object, ...]:
    state = "failing" if _is_failing(item) else item["state"]
    when = f"{item['cron']} {item['timezone']}"
    if not item["cron"]:
        when = f"every {item['every_seconds']:.10g} s"
    changed, target = local_time(item["changed_at"]), f"{item['kind']} {item['target']}"
    return item["id"], item["bot"], item["name"], state, when, changed, target


@command(argument("id", metavar="ID", help="from `wakeful watches list`"), JSON)
def cancel(arguments: Namespace) -> None:
    """Cancel a watch."""
    item = Client(arguments.home).post(path("watches", arguments.id, "cancel"))
    if arguments.json:
        print_json(item)
    elif item["name"]:
        print(f"Cancelled {item['id']}, until `{item['name']}` is edited in its YAML.")
    else:
        print(f"Cancelled {item['id']}.")


WATCHES: Group = {"list": list_watches, "cancel": cancel}
