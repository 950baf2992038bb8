"""The `wakeful ticket` commands that only read."""

from argparse import Namespace
from functools import partial
from typing import get_args

from ..core.errors import Mistake
from ..core.tickets.words import CaseState
from .client import Client, Json, path
from .command import JSON, argument, command
from .listing import LISTING, print_list
from .output import headed, local_time, print_fields, print_json, print_table, safe
from .things import is_id
from .ticket_changes import ID, read_ticket, ticket_path

WORK = argument("id", metavar="TICKET|MERGE_REQUEST", help="tkt_… if it has one open, or mr_…")


def _tag_names(client: Client) -> dict[str, str]:
    return {tag["id"]: tag["name"] for tag in client.items(path("tags"))}


def _tags(ticket: Json, names: dict[str, str]) -> str:
    return ", ".join(names.get(id, id) for id in ticket["tag_ids"])


def _standing(delegation: Json | None) -> str:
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
        (it["id"], it["state"], _standing(it["delegation"]), _tags(it, names), it["title"])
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
        print(headed("", f"{head}\n{'' if is_shown else event['text']}".rstrip()))


def _fields(ticket: Json, tag_names: dict[str, str]) -> dict[str, object]:
    closure, held = ticket["closure"], ticket["delegation"]
    fields = {name: ticket[name] for name in ("id", "title", "body", "version")}
    fields |= {
        "case": f"closed as {closure['reason']}: {closure['explanation']}" if closure else "open",
        "approval": None if ticket["condition"] == "none" else ticket["condition"],
        "trust": None if ticket["trusted"] else "follows from an outsider's text",
        "tags": _tags(ticket, tag_names),
        "relations": ", ".join(f"{it['relation']} {it['ticket_id']}" for it in ticket["relations"]),
    }
    if held:
        mend = f"; `wakeful retry {held['source_id']}`" if held["delivery"] == "failed" else ""
        fields["delegation"] = f"{_standing(held)} ({held['id']}, version {held['version']})"
        fields["delivery"] = held["bot"] and held["delivery"] + mend
        said = "waiting_reason", "progress", "next_action", "result"
        fields |= {name.replace("_", " "): held[name] for name in said}
    work = [f"{it['id']} {it['activity']}: {it['title']}" for it in ticket["assignments"]]
    merges = [_merge_line(it) for it in ticket["merge_requests"]]
    return fields | {"work": "\n".join(work), "merges": "\n".join(merges)}


def _merge_line(merge: Json) -> str:
    commit = merge["commit"] and f"{merge['commit'][:12]} {merge['verdict'] or 'not reviewed'}"
    parts = merge["state"], f"{merge['branch']} into {merge['target']}", commit, merge["trouble"]
    return f"{merge['id']} {', '.join(filter(None, parts))}"


def read_merge_request(arguments: Namespace) -> Json:
    client = Client(arguments.home)
    if is_id(arguments.id, "mr"):
        return client.get(path("merge-requests", arguments.id))
    found = list(client.items(ticket_path(arguments, "merge-requests")))
    choices = [it for it in found if it["state"] == "open"] or found[-1:]
    if len(choices) != 1:
        names = ", ".join(it["id"] for it in choices)
        raise Mistake(f"name one of: {names}" if names else f"{arguments.id} has no merge request")
    return choices[0]


@command(*LISTING)
def merges(arguments: Namespace) -> None:
    """List merge requests."""
    print_list(Client(arguments.home), path("merge-requests"), arguments, _print_merges)


def _print_merges(found: list[Json]) -> None:
    heads = "id", "state", "verdict", "bot", "ticket_id", "title"
    rows = ([it[name] for name in heads] for it in found)
    print_table([head.removesuffix("_id") for head in heads], rows, "No merge requests.")


@command(WORK, JSON)
def diff(arguments: Namespace) -> None:
    """Show a merge request: its reviews, and the diff that was last submitted."""
    merge = read_merge_request(arguments)
    text = Client(arguments.home).get(path("merge-requests", merge["id"], "diff"))["diff"]
    if arguments.json:
        print_json(merge | {"diff": text})
        return
    print(headed("", _merge_line(merge)))
    for it in merge["reviews"]:
        head = f"{it['reviewer_id']} on {it['commit'][:12]}: {it['verdict'] or 'no verdict'}"
        print(headed("", f"{head}\n{it['findings'] or ''}".rstrip()))
    print(f"\n{safe(text)}", end="")
