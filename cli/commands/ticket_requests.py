"""How a command names a ticket, reads it, and posts a change with a key and a version."""

from argparse import Namespace

from ...core.errors import Mistake, Refusal
from ..api_paths import is_id
from ..client import Client, Json, path
from ..command import JSON, argument, positive
from ..event_stream import admit
from ..output import note, print_json, safe

CHANGE = (argument("--key", help="an idempotency key: the change is made once at most"), JSON)
EXPECT = argument(
    "--expect",
    type=positive,
    metavar="VERSION",
    help="refuse if it is no longer at the version that you saw (default: read it now)",
)


def ticket_id(typed: str) -> str:
    typed = typed.strip().removeprefix("ticket:").removeprefix("#")
    if not (typed.isdecimal() or is_id(typed, "tkt")):
        raise Mistake(f"{typed!r} is not a ticket's id (tkt_…); `wakeful ticket list` shows them")
    return f"tkt_{typed}" if typed.isdecimal() else typed


def ticket_path(arguments: Namespace, *action: str) -> str:
    return path("tickets", ticket_id(arguments.id), *action)


def read_ticket(arguments: Namespace) -> Json:
    return Client(arguments.home).get(ticket_path(arguments))


def version_of(arguments: Namespace, thing: Json) -> int:
    version: int = arguments.expect or thing["version"]
    return version


def change(arguments: Namespace, where: str, said: str, /, **body: object) -> Json:
    """Post it, and print `said`, in which `{field}` is a field of the answer."""
    try:
        answer = admit(Client(arguments.home), where, key=arguments.key, body=body, say=note)
    except Refusal as refusal:
        if refusal.code == "key_reused":
            raise Mistake("a change was already made under this key, so this made none") from None
        raise
    if arguments.json:
        print_json(answer)
    else:
        print(safe(said.format_map(answer)))
    return answer
