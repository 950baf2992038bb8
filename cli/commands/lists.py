"""The commands that list bots, messages, Sources, Turns, Assignments and approvals."""

from argparse import Namespace
from typing import get_args

from ...core.kernel.vocabulary import ApprovalState, SourceState
from ...core.proposals.wording import readable
from ..client import Client, Json, path
from ..command import ANY_BOT, BOT, JSON, argument, command
from ..listing import CONVERSATION, LISTING, print_items, print_list
from ..output import exact, headed, local_time, print_table, safe


@command(ANY_BOT, JSON)
def bots(arguments: Namespace) -> None:
    """List the bots: how each stands, and today's tokens against its budget."""
    client, name = Client(arguments.home), arguments.bot
    found = [client.get(path("bots", name))] if name else list(client.items(path("bots")))
    print_items(found, arguments, _print_bots)


def _print_bots(found: list[Json]) -> None:
    rows = (
        (
            it["name"],
            it["state"],
            it["turns"],
            it["running_assignments"],
            f"{it['tokens_today']:,} of {it['tokens_per_day']:,}",
            it["reason"],
        )
        for it in found
    )
    heads = "bot", "state", "turns", "assignments", "tokens today", "why"
    print_table(heads, rows, "No bots. Write bots/NAME.yaml, then run `wakeful reload`.")


@command(BOT, CONVERSATION, *LISTING)
def messages(arguments: Namespace) -> None:
    """List a Conversation's messages, uncut."""
    client = Client(arguments.home)
    where = path("bots", client.bot(arguments.bot), "messages")
    print_list(client, where, arguments, _print_messages, conversation=arguments.conversation)


def _print_messages(found: list[Json]) -> None:
    for it in found:
        text = " ".join([it["text"], *(f"[{id}]" for id in it["file_ids"])])
        print(headed(f"{local_time(it['at'])}  {it['sender']}:", text))
    if not found:
        print("No messages.")


@command(BOT, argument("--state", choices=get_args(SourceState)), *LISTING)
def inbox(arguments: Namespace) -> None:
    """List a bot's Sources. Looking changes nothing and wakes nothing."""
    client = Client(arguments.home)
    where = path("bots", client.bot(arguments.bot), "inbox")
    print_list(client, where, arguments, _print_sources, state=arguments.state)


def kind_of(source: Json) -> str:
    return " ".join(filter(None, (source["kind"], source["status"] or source["topic"])))


def _print_sources(found: list[Json]) -> None:
    rows = (
        (it["id"], local_time(it["admitted_at"]), kind_of(it), it["wake"], it["state"], it["text"])
        for it in found
    )
    print_table(("id", "admitted", "kind", "wake", "state", "text"), rows, "No Sources.")


@command(BOT, *LISTING)
def turns(arguments: Namespace) -> None:
    """List the Turns of a bot's Orchestrator, and what woke each."""
    client = Client(arguments.home)
    print_list(client, path("bots", client.bot(arguments.bot), "turns"), arguments, _print_turns)


def _print_turns(found: list[Json]) -> None:
    rows = (
        (
            it["id"],
            it["number"],
            local_time(it["started_at"]),
            it["conversation"],
            it["state"],
            len(it["source_ids"]),
            f"{it['usage']['input_tokens'] + it['usage']['output_tokens']:,}",
            it["reason"] or f"woken by {', '.join(it['woke_by'])}",
        )
        for it in found
    )
    heads = "id", "turn", "started", "in", "state", "sources", "tokens", "why"
    print_table(heads, rows, "No Turns.")


@command(BOT, *LISTING)
def assignments(arguments: Namespace) -> None:
    """List a bot's Assignments."""
    client = Client(arguments.home)
    where = path("bots", client.bot(arguments.bot), "assignments")
    print_list(client, where, arguments, _print_assignments)


def _print_assignments(found: list[Json]) -> None:
    rows = (
        (it["id"], local_time(it["created_at"]), it["conversation"], it["activity"], it["title"])
        for it in found
    )
    print_table(("id", "created", "in", "activity", "title"), rows, "No Assignments.")


@command(
    argument(
        "--state",
        choices=(*get_args(ApprovalState), "any"),
        default="pending",
        help="default: pending",
    ),
    *LISTING,
)
def approvals(arguments: Namespace) -> None:
    """List the approvals that wait for you, each with its exact arguments."""
    state = None if arguments.state == "any" else arguments.state
    print_list(Client(arguments.home), path("approvals"), arguments, _print_approvals, state=state)


def approval_text(it: Json) -> str:
    call = f"{it['id']}  {it['bot']}'s {it['assignment_id']} asks to run {it['tool']} with"
    shown = exact(it["arguments"])
    if it["is_proposal"]:
        call, shown = f"{it['id']}  {it['bot']} proposes", readable(it["arguments"])
    if it["state"] == "pending":
        answers = f"`wakeful allow {it['id']}` or `wakeful deny {it['id']}`"
        end = f"Answer by {local_time(it['expires_at'])} with {answers}."
        for scope, covers in it["offers"].items():
            lasting = "until you revoke it" if scope == "always" else "for this Assignment"
            end += f"\n`--scope {scope}` also grants, {lasting}, {covers}."
        if it["asked_with"]:
            end += f"\n`--together` also answers {', '.join(it['asked_with'])}."
    else:
        end = f"It was {it['state']} by {it['decided_by']} at {local_time(it['decided_at'])}."
    return "\n".join([safe(call), shown, headed(end, it["reason"] or "").rstrip()])


def _print_approvals(found: list[Json]) -> None:
    print("\n\n".join(map(approval_text, found)) or "No approvals.")
