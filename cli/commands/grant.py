"""`wakeful grants` and `wakeful revoke`."""

from argparse import Namespace

from ..api_paths import path_of
from ..client import Client, Json, path
from ..command import ANY_BOT, argument, command
from ..grant_text import grants_text
from ..listing import LISTING, print_list


@command(
    ANY_BOT,
    argument(
        "--state", choices=("active", "revoked", "any"), default="active", help="default: active"
    ),
    *LISTING,
)
def grants(arguments: Namespace) -> None:
    """List the grants in force, each with exactly what it covers."""
    client, state = Client(arguments.home), arguments.state
    print_list(client, path("grants"), arguments, _print_grants, bot=arguments.bot, state=state)


def _print_grants(found: list[Json]) -> None:
    print(grants_text(found))


@command(argument("id", metavar="ID", help="as `wakeful grants` shows it"))
def revoke(arguments: Namespace) -> None:
    """Revoke a grant, so that the next call that needs it asks again."""
    grant = Client(arguments.home).post(path_of(arguments.id, ("grt",), "revoke"))
    print(f"Revoked {grant['id']}.")
