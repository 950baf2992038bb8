"""`wakeful outbox`."""

from argparse import Namespace

from ..client import Client, Json, path
from ..command import ANY_BOT, JSON, Group, argument, command, flag
from ..listing import print_items
from ..output import local_time, print_table

UNSETTLED = ("queued", "sending", "failed", "unknown")
IDS = argument("ids", metavar="ID", nargs="+", help="as `wakeful outbox list` shows it")


@command(
    ANY_BOT,
    argument("--state", choices=(*UNSETTLED, "sent", "dismissed")),
    flag("--all", "also those that are sent or dismissed"),
    JSON,
)
def list_(arguments: Namespace) -> None:
    """List the messages that wait, failed, or may not have arrived."""
    client = Client(arguments.home)
    states = [arguments.state] if arguments.state or arguments.all else UNSETTLED
    items = [
        item
        for state in states
        for item in client.items(path("outbox"), state=state, bot=arguments.bot)
    ]
    items.sort(key=lambda item: (len(item["id"]), item["id"]))
    print_items(items, arguments, _print_deliveries)


def _print_deliveries(items: list[Json]) -> None:
    heads = "id", "queued", "bot", "to", "part", "state", "text"
    print_table(heads, map(_row, items), "Nothing to show.")


def _row(item: Json) -> tuple[object, ...]:
    place = item["id"], local_time(item["queued_at"]), item["bot"], item["conversation"]
    why = f"({item['reason']}) " if item["reason"] else ""
    what = item["text"] or item["file_id"] or item["approval_id"]
    return *place, f"{item['part']}/{item['parts']}", item["state"], why + what


def _repair(arguments: Namespace, repair: str) -> None:
    client = Client(arguments.home)
    for id in arguments.ids:
        item = client.post(path("outbox", id, repair))
        print(f"{item['id']} is {item['state']}.")


@command(IDS)
def retry(arguments: Namespace) -> None:
    """Send again what is failed or unknown. What is unknown may then arrive twice."""
    _repair(arguments, "retry")


@command(IDS)
def dismiss(arguments: Namespace) -> None:
    """Set aside what is failed, unknown or still queued."""
    _repair(arguments, "dismiss")


@command(JSON)
def refused(arguments: Namespace) -> None:
    """List the senders and chats that were refused, with the setting to add each to."""
    items = list(Client(arguments.home).items(path("refusals")))
    print_items(items, arguments, _print_refused)


def _print_refused(items: list[Json]) -> None:
    rows = (
        (
            item["id"],
            item["bot"],
            "" if item["why"] else f"channels.{item['channel']}.{item['setting']}",
            item["count"],
            local_time(item["last_at"]),
            item["name"],
            item["why"],
        )
        for item in items
    )
    heads = "id", "bot", "add to", "times", "last", "name", "why"
    print_table(heads, rows, "No one has been refused since the Host started.")


OUTBOX: Group = {"list": list_, "retry": retry, "dismiss": dismiss, "refused": refused}
