"""`wakeful show` and `wakeful transcript`."""

from argparse import Namespace
from base64 import b64decode
from pathlib import Path

from ..api_paths import KINDS, is_id, path_of
from ..client import Client, Json, path
from ..command import JSON, argument, command
from ..files import save
from ..listing import CONVERSATION, LISTING, print_list
from ..output import count, headed, local_time, print_fields, print_json
from . import merge_requests, ticket
from .lists import approval_text


@command(
    argument("id", metavar="ID", help=", ".join(f"{kind}_…" for kind in KINDS)),
    argument("--save", type=Path, metavar="PATH", help="write a file to this new file, or folder"),
    JSON,
)
def show(arguments: Namespace) -> None:
    """Show a Source, Turn, Assignment, approval, file or other thing by its id, uncut."""
    id = arguments.id
    kinds = ("file",) if arguments.save else tuple(KINDS)
    if not arguments.save and (is_id(id, "tkt") or is_id(id, "mr")):
        (ticket.show if is_id(id, "tkt") else merge_requests.diff).run(arguments)
        return
    thing = Client(arguments.home).get(path_of(id, kinds))
    if arguments.save:
        print(save(thing, arguments.save))
    elif arguments.json:
        print_json(thing)
    elif is_id(id, "apr"):
        print(approval_text(thing))
    elif is_id(id, "file"):
        size = count(len(b64decode(thing.pop("data"))), "byte")
        print_fields(thing | {"size": size, "to keep it": f"wakeful show {id} --save PATH"})
    else:
        print_fields({name: _readable(name, value) for name, value in thing.items()})


def _readable(name: str, value: object) -> object:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return local_time(value) if name.endswith("_at") and isinstance(value, str) else value


@command(
    argument("whose", metavar="BOT|ASSIGNMENT_ID", nargs="?", help="default: the only bot"),
    CONVERSATION,
    *LISTING,
)
def transcript(arguments: Namespace) -> None:
    """Show what an Assignment's or a Conversation's model was shown, said and called."""
    client, whose = Client(arguments.home), arguments.whose
    if is_id(whose, "asg"):
        print_list(client, path("assignments", whose, "transcript"), arguments, _print_entries)
        return
    where = path("bots", client.bot(whose), "transcript")
    print_list(client, where, arguments, _print_entries, conversation=arguments.conversation)


def _print_entries(entries: list[Json]) -> None:
    for entry in entries:
        head = "  ".join(filter(None, (local_time(entry["at"]), entry["role"], entry["tool"])))
        calls = [f"→ {call['name']} {call['arguments']}" for call in entry["calls"]]
        print(headed("", "\n".join(filter(None, [head, entry["text"], *calls]))))
    if not entries:
        print("The transcript is empty.")
