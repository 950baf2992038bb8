"""What the commands that list share: the newest few, oldest first, as text or as JSON."""

from argparse import Namespace
from collections.abc import Callable
from itertools import islice

from .client import Client, Json
from .command import JSON, argument, flag, positive
from .output import note, print_json

NEWEST = 50
PAGE = 1000

LISTING = (
    argument(
        "-n",
        "--limit",
        type=positive,
        default=NEWEST,
        metavar="N",
        help=f"show the newest N (default: {NEWEST})",
    ),
    flag("--all", "show all"),
    JSON,
)
CONVERSATION = argument("--conversation", metavar="NAME", help="default: your own, such as dm")


def print_list(
    client: Client,
    where: str,
    arguments: Namespace,
    print_text: Callable[[list[Json]], None],
    **query: object,
) -> None:
    most = None if arguments.all else arguments.limit
    wanted = most and most + 1
    newest = client.items(where, newest_first=True, limit=min(wanted or PAGE, PAGE), **query)
    found = list(islice(newest, wanted))
    print_items(found[:most][::-1], arguments, print_text, more=len(found) == wanted)


def print_items(
    items: list[Json],
    arguments: Namespace,
    print_text: Callable[[list[Json]], None],
    more: bool = False,
) -> None:
    if arguments.json:
        print_json({"items": items, "more": more})
        return
    print_text(items)
    if more:
        note(f"These are the newest {len(items)}. `--limit N` or `--all` shows more.")
