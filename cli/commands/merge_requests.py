"""The commands of `wakeful ticket` that work on merge requests."""

import time
from argparse import Namespace

from ...core.errors import Mistake
from ..api_paths import is_id
from ..client import Client, Json, path
from ..command import JSON, argument, command, flag
from ..event_stream import admit
from ..listing import LISTING, print_list
from ..output import headed, note, print_json, print_table, safe
from .ticket_requests import CHANGE, change, read_ticket, ticket_path

WORK = argument("id", metavar="TICKET|MERGE_REQUEST", help="tkt_… if it has one open, or mr_…")

POLL_SECONDS = 0.2


def merge_line(merge: Json) -> str:
    commit = merge["commit"] and f"{merge['commit'][:12]} {merge['verdict'] or 'not reviewed'}"
    into = f" into {merge['target']}" if merge["target"] else ""
    pull = merge["pull_request"] or {}
    owed = pull.get("owed") and "waiting to be pushed"
    parts = merge["state"], merge["branch"] + into, commit, pull.get("url"), owed, merge["trouble"]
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
    print(headed("", merge_line(merge)))
    for it in merge["reviews"]:
        head = f"{it['reviewer_id']} on {it['commit'][:12]}: {it['verdict'] or 'no verdict'}"
        print(headed("", f"{head}\n{it['findings'] or ''}".rstrip()))
    print(f"\n{safe(text)}", end="")


@command(WORK, argument("--commit", help="the commit that you saw (default: now)"), *CHANGE)
def merge(arguments: Namespace) -> int:
    """Merge approved work, and wait for the outcome."""
    client, seen = Client(arguments.home), read_merge_request(arguments)
    body: Json = {"expected_commit": arguments.commit or seen["commit"] or ""}
    admit(
        client, path("merge-requests", seen["id"], "merge"), key=arguments.key, body=body, say=note
    )
    note("Checking. Ctrl-C stops the wait and not the merge; a paused bot's merge waits.")
    while (now := client.get(path("merge-requests", seen["id"])))["chore"] in ("check", "land"):
        time.sleep(POLL_SECONDS)
    pull = now["pull_request"] or {}
    is_sound = now["state"] == "open" and not now["trouble"]
    is_with_forge = is_sound and now["commit"] in (pull.get("owed"), pull.get("pushed"))
    if arguments.json:
        print_json(now)
    elif is_with_forge:
        print(f"{now['id']} passed, and goes to {pull['url'] or 'a new pull request'}.")
    elif now["state"] == "merged":
        print(f"{now['id']} is merged as {now['merge_commit'][:12]}.")
    else:
        note(f"{now['id']} was not merged: {now['trouble'] or now['state']}")
    return 0 if now["state"] == "merged" or is_with_forge else 1


@command(WORK, flag("--despite-check", "start even if the check fails on the target"), *CHANGE)
def start(arguments: Namespace) -> int:
    """Try set-up and the check again for work that they kept from starting."""
    client = Client(arguments.home)
    held = None if is_id(arguments.id, "mr") else read_ticket(arguments)["delegation"]
    is_trial = bool(held and held["trial"])
    id = held["id"] if held and is_trial else read_merge_request(arguments)["id"]
    kind = "delegations" if is_trial else "merge-requests"
    body: Json = {"despite_check": arguments.despite_check}
    admit(client, path(kind, id, "start"), key=arguments.key, body=body, say=note)
    note("Setting up. Ctrl-C stops only the wait; a paused bot's work waits.")
    busy = ("trial", "trying") if is_trial else ("chore", "clone")
    while busy in (now := client.get(path(kind, id))).items():
        time.sleep(POLL_SECONDS)
    if is_trial:
        has_started, why = not (now["trial"] or now["ended"]), now["failure"]
    else:
        has_started, why = now["state"] != "abandoned" and not now["start_held"], now["trouble"]
    if arguments.json:
        print_json(now)
    elif has_started:
        print(f"The work on {id} has started.")
    else:
        note(f"{id} has not started. {why or 'It is abandoned.'}")
    return 0 if has_started else 1


@command(WORK, *CHANGE)
def abandon(arguments: Namespace) -> None:
    """Stop a merge request's work and remove its clone, with all that was not submitted."""
    where = path("merge-requests", read_merge_request(arguments)["id"], "abandon")
    change(arguments, where, "{id} is abandoned. The branch {branch} keeps what was submitted.")
