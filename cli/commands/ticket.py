"""`wakeful ticket`."""

from argparse import Namespace
from functools import partial
from typing import get_args

from ...core.errors import Mistake
from ...core.tickets.vocabulary import CaseState, Condition, Reason, Relation, Status
from ..client import Client, Json, path
from ..command import JSON, Group, argument, command, flag
from ..listing import LISTING, print_list
from ..output import headed, local_time, print_fields, print_json, print_table
from .merge_requests import abandon, diff, merge, merge_line, merges, start
from .send import TEXT, text_in
from .ticket_requests import CHANGE, EXPECT, change, read_ticket, ticket_id, ticket_path, version_of

ID = argument("id", metavar="TICKET", help="tkt_…, or just its number")

SEEN_DELEGATION = argument(
    "--delegation", metavar="ID", help="the Delegation that you saw (default: the current one)"
)

ACCOUNT = {
    "waiting_reason": "with `waiting`, a question for whoever delegated",
    "progress": "what has been done",
    "next_action": "what comes next",
    "result": "with `done`, the outcome",
}


def _tag_names(client: Client) -> dict[str, str]:
    return {tag["id"]: tag["name"] for tag in client.items(path("tags"))}


def _tags(ticket: Json, names: dict[str, str]) -> str:
    return ", ".join(names.get(id, id) for id in ticket["tag_ids"])


def _status_text(delegation: Json | None) -> str:
    if not delegation:
        return ""
    marks = {
        "asks": delegation["open_question"],
        "stalled": delegation["stalled"],
        "delivery failed": delegation["delivery"] == "failed",
    }
    who = delegation["bot"] or delegation["person"]
    return ", ".join([f"{who}: {delegation['status']}", *(it for it in marks if marks[it])])


@command(
    argument("words", metavar="WORD", nargs="*", help="whole words of the title or body"),
    argument("--state", choices=get_args(CaseState)),
    argument("--tag", action="append", default=[], help="may be repeated; it must have all"),
    argument("--delegate", metavar="NAME", help="the bot or person that holds it"),
    *LISTING,
)
def list_tickets(arguments: Namespace) -> None:
    """List tickets, filtered or searched."""
    client = Client(arguments.home)
    wanted = {"state": arguments.state, "delegate": arguments.delegate}
    wanted |= {"tag": ",".join(arguments.tag), "q": " ".join(arguments.words)}
    print_list(client, path("tickets"), arguments, partial(_print_tickets, client), **wanted)


def _print_tickets(client: Client, found: list[Json]) -> None:
    names = _tag_names(client) if any(it["tag_ids"] for it in found) else {}
    rows = (
        (it["id"], it["state"], _status_text(it["delegation"]), _tags(it, names), it["title"])
        for it in found
    )
    print_table(("id", "case", "delegation", "tags", "title"), rows, "No tickets.")


@command(ID, JSON)
def show(arguments: Namespace) -> None:
    """Show a ticket, its work and its whole history."""
    client, ticket = Client(arguments.home), read_ticket(arguments)
    for part in ("delegations", "assignments", "merge-requests", "history"):
        ticket[part.replace("-", "_")] = list(client.items(ticket_path(arguments, part)))
    if arguments.json:
        print_json(ticket)
        return
    print_fields(_fields(ticket, _tag_names(client) if ticket["tag_ids"] else {}))
    print()
    for event in ticket["history"]:
        head = f"{local_time(event['at'])}  {event['by']} {event['summary']}"
        is_shown = event["text"].strip() == f"{ticket['title']}\n{ticket['body']}".strip()
        said = "" if is_shown else event["text"]
        before = f"It was:\n{event['old_text']}" if event["old_text"] else ""
        print(headed("", "\n".join(filter(None, (head, said, before))).rstrip()))


def _fields(ticket: Json, tag_names: dict[str, str]) -> dict[str, object]:
    closure, held = ticket["closure"], ticket["delegation"]
    fields = {name: ticket[name] for name in ("id", "title", "body", "version")}
    fields |= {
        "case": f"closed as {closure['reason']}: {closure['explanation']}" if closure else "open",
        "approval": None if ticket["condition"] == "none" else ticket["condition"],
        "approved": ", ".join(commit[:12] for commit in ticket["approved_commits"]),
        "trust": None if ticket["trusted"] else "follows from an outsider's text",
        "tags": _tags(ticket, tag_names),
        "relations": ", ".join(f"{it['relation']} {it['ticket_id']}" for it in ticket["relations"]),
    }
    if held:
        mend = f"; `wakeful retry {held['source_id']}`" if held["delivery"] == "failed" else ""
        fields["delegation"] = f"{_status_text(held)} ({held['id']}, version {held['version']})"
        fields["delivery"] = held["bot"] and held["delivery"] + mend
        fields["cause"] = held["failure"]
        said = "waiting_reason", "progress", "next_action", "result"
        fields |= {name.replace("_", " "): held[name] for name in said}
    work = [f"{it['id']} {it['activity']}: {it['title']}" for it in ticket["assignments"]]
    requests = [merge_line(it) for it in ticket["merge_requests"]]
    return fields | {"work": "\n".join(work), "merges": "\n".join(requests)}


def _change_case(arguments: Namespace, action: str, said: str, **body: object) -> None:
    version = version_of(arguments, read_ticket(arguments))
    change(arguments, ticket_path(arguments, action), said, expected_version=version, **body)


def _change_delegation(arguments: Namespace, action: str, said: str, **body: object) -> None:
    held = read_ticket(arguments)["delegation"]
    if not held:
        raise Mistake(f"{arguments.id} is delegated to no one")
    where = path("delegations", arguments.delegation or held["id"], action)
    change(arguments, where, said, expected_version=version_of(arguments, held), **body)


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


@command(
    ID,
    argument("state", choices=get_args(Condition)),
    argument("--commit", help="with met: the commit that you saw (default: the one asked about)"),
    EXPECT,
    *CHANGE,
)
def condition(arguments: Namespace) -> None:
    """Require your approval before a bot closes or merges, give it (met), or lift it."""
    said = "The approval condition of {id} is `{condition}`."
    _change_case(arguments, "condition", said, state=arguments.state, commit=arguments.commit)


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
    ID,
    argument("relation", choices=get_args(Relation)),
    argument("other", metavar="OTHER", help="the other ticket"),
    flag("--remove", "take the relation away"),
    EXPECT,
    *CHANGE,
)
def relate(arguments: Namespace) -> None:
    """Relate a ticket to another."""
    how = {"relation": arguments.relation, "remove": arguments.remove}
    said = "{id} is at version {version}."
    _change_case(arguments, "relations", said, ticket_id=ticket_id(arguments.other), **how)


@command(
    ID,
    argument("name", metavar="NAME", help="a bot"),
    flag("--person", "NAME is a person's"),
    flag("--supersede", "replace a Delegation that is not done"),
    SEEN_DELEGATION,
    *CHANGE,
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


@command(
    ID,
    argument("status", choices=get_args(Status)),
    *(
        argument(f"--{name.replace('_', '-')}", metavar="TEXT", help=help)
        for name, help in ACCOUNT.items()
    ),
    SEEN_DELEGATION,
    EXPECT,
    *CHANGE,
)
def update(arguments: Namespace) -> None:
    """Report on a ticket that is delegated to a person."""
    account = {name: getattr(arguments, name) for name in ("status", *ACCOUNT)}
    _change_delegation(arguments, "update", "{id} is {status}.", **account)


TICKET: Group = {
    "list": list_tickets,
    "show": show,
    **{
        it.run.__name__: it for it in (create, edit, comment, close, reopen, condition, tag, relate)
    },
    **{it.run.__name__: it for it in (delegate, answer, release, update)},
    **{it.run.__name__: it for it in (merges, diff, start, merge, abandon)},
}
