"""`wakeful person`, `wakeful token` and `wakeful whoami`."""

import sys
from argparse import Namespace

from ...core.errors import Mistake
from ..api_paths import is_id
from ..client import Client, Json, path
from ..command import JSON, Group, argument, command, flag, positive
from ..listing import print_items
from ..output import note, print_json, print_table, safe

ROLES = "owner", "approver", "member", "viewer"
SCOPES = "events", "metrics", "states", "messages", "read_tickets", "tickets", "approvals"
DAY_SECONDS = 86400


def _listed(text: str) -> list[str]:
    return [word for it in text.split(",") if (word := it.strip())]


NAME = argument("name", metavar="NAME", help="one word, such as sam")
BOTS = argument("--bots", type=_listed, metavar="A,B", help="only these bots; * is all of them")
TRUSTED = flag("--trusted", "their text is not treated as an outsider's")
IDENTITIES = argument(
    "--identities",
    type=_listed,
    metavar="A,B",
    help="who they are in chats, such as telegram:1001,email:sam@example.org",
)


def _given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _print_people(found: list[Json]) -> None:
    rows = (
        [
            it["name"],
            it["role"],
            ", ".join(it["bots"]) or "none",
            "yes" if it["trusted"] else "no",
            ", ".join(it["identities"]),
        ]
        for it in found
    )
    heads = "name", "role", "bots", "trusted", "identities"
    print_table(heads, rows, "No people. `wakeful person add NAME ROLE` adds one.")


def _print_person(person: Json, arguments: Namespace) -> None:
    if arguments.json:
        print_json(person)
    else:
        _print_people([person])


@command(JSON)
def list_people(arguments: Namespace) -> None:
    """List the people."""
    print_items(list(Client(arguments.home).items(path("people"))), arguments, _print_people)


@command(
    NAME,
    argument("role", choices=ROLES),
    BOTS,
    TRUSTED,
    IDENTITIES,
    flag("--returning", "they were removed, and get their Conversations and notes back"),
    JSON,
)
def add(arguments: Namespace) -> None:
    """Add a person. `wakeful login NAME` then signs them in."""
    more = _given(bots=arguments.bots, identities=arguments.identities)
    more["returning"] = arguments.returning
    body = {"name": arguments.name, "role": arguments.role, "trusted": arguments.trusted}
    _print_person(Client(arguments.home).post(path("people"), **body, **more), arguments)


@command(
    NAME,
    argument("--role", choices=ROLES),
    BOTS,
    TRUSTED,
    flag("--untrusted", "their text is an outsider's again"),
    IDENTITIES,
    JSON,
)
def change(arguments: Namespace) -> None:
    """Change a person. Each list that is given replaces the old one."""
    body = _given(
        role=arguments.role,
        bots=arguments.bots,
        trusted=False if arguments.untrusted else arguments.trusted or None,
        identities=arguments.identities,
    )
    _print_person(Client(arguments.home).post(path("people", arguments.name), **body), arguments)


@command(NAME)
def remove(arguments: Namespace) -> None:
    """Remove a person. Their tokens, sign-ins, Assignments, schedules and watches stop at once."""
    person = Client(arguments.home).post(path("people", arguments.name, "remove"))
    print(safe(f"Removed {person['name']}. The Conversation {person['conversation']} is kept."))


def _print_tokens(found: list[Json]) -> None:
    rows = (
        [
            it["id"],
            it["name"],
            it["state"],
            it["person"] or f"{', '.join(it['scopes'])} (bots: {', '.join(it['bots']) or 'none'})",
            f"{it['expires_at'][:16].replace('T', ' ')} UTC" if it["expires_at"] else "never",
        ]
        for it in found
    )
    print_table(("id", "name", "state", "for", "expires"), rows, "No tokens.")


@command(JSON)
def list_tokens(arguments: Namespace) -> None:
    """List the tokens, without their secrets."""
    print_items(list(Client(arguments.home).items(path("tokens"))), arguments, _print_tokens)


@command(
    argument("name", metavar="NAME", help="what it is for, such as ci"),
    argument("--person", metavar="NAME", help="give it this person's rights"),
    argument("--scopes", type=_listed, metavar="A,B", help=f"or some of: {', '.join(SCOPES)}"),
    BOTS,
    flag("--trusted", "what it sends is not treated as an outsider's text"),
    argument("--days", type=positive, metavar="N", help="it expires after this many days"),
    JSON,
)
def create(arguments: Namespace) -> None:
    """Issue a token, and print it. It is shown this once."""
    if unknown := [it for it in arguments.scopes or () if it not in SCOPES]:
        raise Mistake(f"there is no scope {unknown[0]!r}; the scopes are {', '.join(SCOPES)}")
    body = _given(
        person=arguments.person,
        scopes=arguments.scopes,
        bots=arguments.bots,
        expires_in_seconds=arguments.days and arguments.days * DAY_SECONDS,
    )
    client = Client(arguments.home)
    issued = client.post(path("tokens"), name=arguments.name, trusted=arguments.trusted, **body)
    if arguments.json:
        print_json(issued)
        return
    print(issued["token"])
    if sys.stdout.isatty():
        note(f"Keep it now; it is not shown again. `wakeful token revoke {issued['id']}` ends it.")


def _token_named(client: Client, name: str) -> str:
    tokens = client.items(path("tokens"))
    ids: list[str] = [it["id"] for it in tokens if (it["name"], it["state"]) == (name, "active")]
    if not ids:
        raise Mistake(f"no active token is named {name!r}; `wakeful token list` shows them")
    if len(ids) > 1:
        raise Mistake(f"{len(ids)} tokens are named {name!r}; give one id: {', '.join(ids)}")
    return ids[0]


@command(argument("token", metavar="TOKEN", help="its name or its id"))
def revoke(arguments: Namespace) -> None:
    """Revoke a token. Its open streams and its sign-ins end at once."""
    client, given = Client(arguments.home), arguments.token
    id = given if is_id(given, "tok") else _token_named(client, given)
    token = client.post(path("tokens", id, "revoke"))
    print(f"Revoked {token['id']}.")


@command(JSON)
def whoami(arguments: Namespace) -> None:
    """Show whose token is in use, and what it may do."""
    me = Client(arguments.home).get(path("me"))
    if arguments.json:
        print_json(me)
        return
    rights = "all" if me["role"] == "owner" else ", ".join(me["rights"])
    row = [me["name"], me["role"] or "", rights, ", ".join(me["bots"]) or "none"]
    print_table(("name", "role", "rights", "bots"), [row], "")


PERSON: Group = {"list": list_people, "add": add, "change": change, "remove": remove}
TOKEN: Group = {"list": list_tokens, "create": create, "revoke": revoke}
