"""`wakeful ticket`: the commands that change a ticket, and the list of them all."""

import time
from argparse import Namespace
from typing import get_args

from ..core.errors import Mistake
from ..core.tickets.words import Condition, Reason, Relation, Status
from . import ticket_reading as reading
from .client import Client, Json, path
from .command import Group, argument, command, flag
from .output import note, print_json
from .send import TEXT, text_in
from .stream import admit
from .ticket_changes import (
    CHANGE,
    EXPECT,
    ID,
    change,
    read_ticket,
    ticket_id,
    ticket_path,
    version_of,
)

POLL_SECONDS = 0.2


def _change_case(arguments: Namespace, action: str, said: str, **body: object) -> None:
    version = version_of(arguments, read_ticket(arguments))
    change(arguments, ticket_path(arguments, action), said, expected_version=version, **body)


def _change_delegation(arguments: Namespace, action: str, said: str, **body: object) -> None:
    held = read_ticket(arguments)["delegation"]
    if not held:
        raise Mistake(f"{arguments.id} is delegated to no one")
    where = path("delegations", arguments.delegation or held["id"], action)
    change(arguments, where, said, expected_version=version_of(arguments, held), **body)


SEEN_DELEGATION = argument(
    "--delegation", metavar="ID", help="the Delegation that you saw (default: the current one)"
)


@command(
    argument("title", metavar="TITLE", help="one line"),
    argument("body", metavar="BODY", nargs="?", default="", help="- reads standard input"),
    *CHANGE,
)
def create(arguments: Namespace) -> None:
    """Open a ticket, and print its id."""
    change(arguments, path("tickets"), "{id}", title=arguments.title, body=text_in(arguments.body))


@command(
    ID,
    argument("--title", help="one line"),
    argument("--body", help="- reads standard input"),
    EXPECT,
    *CHANGE,
)
def edit(arguments: Namespace) -> None:
    """Change a ticket's title or body."""
    text = {"title": arguments.title, "body": arguments.body and text_in(arguments.body)}
    _change_case(arguments, "edit", "{id} is at version {version}.", **text)


@command(ID, TEXT, *CHANGE)
def comment(arguments: Namespace) -> None:
    """Comment on a ticket. It wakes the delegate."""
    change(arguments, ticket_path(arguments, "comments"), "{id}", text=text_in(arguments.text))


@command(ID, argument("reason", choices=get_args(Reason)), TEXT, EXPECT, *CHANGE)
def close(arguments: Namespace) -> None:
    """Close a case with a reason and an explanation, or correct its closure."""
    closure = {"reason": arguments.reason, "explanation": text_in(arguments.text)}
    _change_case(arguments, "close", "{id} is closed as {closure[reason]}.", **closure)


@command(ID, EXPECT, *CHANGE)
def reopen(arguments: Namespace) -> None:
    """Reopen a case."""
    _change_case(arguments, "reopen", "{id} is open.")


@command(ID, argument("state", choices=get_args(Condition)), EXPECT, *CHANGE)
def condition(arguments: Namespace) -> None:
    """Require your approval before a bot closes or merges, give it (met), or lift it."""
    said = "The approval condition of {id} is `{condition}`."
    _change_case(arguments, "condition", said, state=arguments.state)


@command(
    ID,
    argument("tags", metavar="TAG", nargs="+", help="its name or its id"),
    flag("--remove", "take them off"),
    *CHANGE,
)
def tag(arguments: Namespace) -> None:
    """Add tags to a ticket, or remove them."""
    client, seen = Client(arguments.home), read_ticket(arguments)["tag_ids"]
    names = (name for word in arguments.tags for name in word.split(",") if name.strip())
    given = {client.get(path("tags", name))["id"] for name in names}
    wanted = sorted({*seen} - given if arguments.remove else {*seen} | given)
    where, said = ticket_path(arguments, "tags"), "{id} is at version {version}."
    change(arguments, where, said, tag_ids=wanted, expected_tag_ids=seen)


@command(
    *(
        ID,
        argument("relation", choices=get_args(Relation)),
        argument("other", metavar="OTHER", help="the other ticket"),
    ),
    *(flag("--remove", "take the relation away"), EXPECT, *CHANGE),
)
def relate(arguments: Namespace) -> None:
    """Relate a ticket to another."""
    how = {"relation": arguments.relation, "remove": arguments.remove}
    said = "{id} is at version {version}."
    _change_case(arguments, "relations", said, ticket_id=ticket_id(arguments.other), **how)


@command(
    *(ID, argument("name", metavar="NAME", help="a bot"), flag("--person", "NAME is a person's")),
    *(flag("--supersede", "replace a Delegation that is not done"), SEEN_DELEGATION, *CHANGE),
)
def delegate(arguments: Namespace) -> None:
    """Delegate a ticket, or reissue it, and print the Delegation's id."""
    held = read_ticket(arguments)["delegation"]
    body = {"person" if arguments.person else "bot": arguments.name}
    body["expected_delegation_id"] = arguments.delegation or (held and held["id"])
    where = ticket_path(arguments, "delegations")
    change(arguments, where, "{id}", supersede=arguments.supersede, **body)


@command(ID, TEXT, SEEN_DELEGATION, EXPECT, *CHANGE)
def answer(arguments: Namespace) -> None:
    """Answer the delegate."""
    _change_delegation(arguments, "answer", "Answered {id}.", text=text_in(arguments.text))


@command(ID, SEEN_DELEGATION, EXPECT, *CHANGE)
def release(arguments: Namespace) -> None:
    """End the current Delegation. Running work is not stopped."""
    _change_delegation(arguments, "release", "Released {id}.")


ACCOUNT = {
    "waiting_reason": "with `waiting`, a question for whoever delegated",
    "progress": "what has been done",
    "next_action": "what comes next",
    "result": "with `done`, the outcome",
}


@command(
    *(ID, argument("status", choices=get_args(Status))),
    *(
        argument(f"--{name.replace('_', '-')}", metavar="TEXT", help=help)
        for name, help in ACCOUNT.items()
    ),
    *(SEEN_DELEGATION, EXPECT, *CHANGE),
)
def update(arguments: Namespace) -> None:
    """Report on a ticket that is delegated to a person."""
    account = {name: getattr(arguments, name) for name in ("status", *ACCOUNT)}
    _change_delegation(arguments, "update", "{id} is {status}.", **account)


@command(reading.WORK, argument("--commit", help="the commit that you saw (default: now)"), *CHANGE)
def merge(arguments: Namespace) -> int:
    """Merge approved work, and wait for the outcome."""
    client, seen = Client(arguments.home), reading.read_merge_request(arguments)
    body: Json = {"expected_commit": arguments.commit or seen["commit"] or ""}
    admit(client, path("merge-requests", seen["id"], "merge"), arguments.key, body, note)
    note("Checking. Ctrl-C stops the wait and not the merge; a paused bot's merge waits.")
    while (now := client.get(path("merge-requests", seen["id"])))["chore"] in ("check", "land"):
        time.sleep(POLL_SECONDS)
    if arguments.json:
        print_json(now)
    elif now["state"] == "merged":
        print(f"{now['id']} is merged as {now['merge_commit'][:12]}.")
    else:
        note(f"{now['id']} was not merged: {now['trouble'] or now['state']}")
    return 0 if now["state"] == "merged" else 1


@command(reading.WORK, *CHANGE)
def abandon(arguments: Namespace) -> None:
    """Stop a merge request's work and remove its clone, with all that was not submitted."""
    where = path("merge-requests", reading.read_merge_request(arguments)["id"], "abandon")
    change(arguments, where, "{id} is abandoned. The branch {branch} keeps what was submitted.")


TICKET: Group = {
    "list": reading.list_tickets,
    "show": reading.show,
    **{
        it.run.__name__: it for it in (create, edit, comment, close, reopen, condition, tag, relate)
    },
    **{it.run.__name__: it for it in (delegate, answer, release, update)},
    **{it.run.__name__: it for it in (reading.merges, reading.diff, merge, abandon)},
}
