"""What the ticket tools share: how they are offered, and their brief, bounded results."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from msgspec import json

from ...core.errors import Refusal
from ...core.kernel import ids
from ...core.kernel.operation import Operation, perform
from ...core.kernel.world import World
from ...core.merge_requests.views import MergeRequestView
from ...core.tickets.approval_condition import Unapproved, await_approval
from ...core.tickets.rows import Ticket, whole_history
from ...core.tickets.views import (
    DelegationView,
    TicketView,
    show_event,
    show_ticket,
    tags_on,
    title_and_body,
)
from ...core.tickets.vocabulary import TICKET
from ...core.turns import tool_results
from ...core.turns.rows import Turn
from ...core.turns.tool_calls import Act, HostTool, own_tool

LATEST_EVENTS = 50
LISTED_RELATIONS = 10
LEAST_PAGE_BYTES = 600


def by_profile(arguments: type[Any], exempt: bool = False) -> Callable[[Act], HostTool]:
    """A tool that is offered only where the profile's `tools` allows it."""
    return lambda act: replace(own_tool(arguments, exempt=exempt)(act), default="deny")


def made(world: World, operation: Operation) -> object:
    """Perform a Turn's operation. The result has what the next call needs, and none of the text."""
    try:
        return standing(perform(world, operation))
    except Unapproved as refusal:
        await_approval(world, refusal, operation.by)
        return {"error": f"{refusal}. They were told, and their answer will wake you."}
    except Refusal as refusal:
        refusal.current = standing(refusal.current)
        raise


def standing(shown: object) -> dict[str, object] | None:
    """Reduce a view to ids, versions and states. With no one's text, it costs a Turn no trust."""
    if isinstance(shown, DelegationView):
        return {
            "delegation_id": shown.id,
            "version": shown.version,
            "delegate": shown.bot or shown.person,
            "status": shown.status,
            "delivery": shown.delivery,
        } | ({"ended": shown.ended} if shown.ended else {})
    if isinstance(shown, MergeRequestView):
        state = "being checked, not yet merged" if shown.chore else shown.state
        return {"state": state, "commit": shown.commit, "verdict": shown.verdict}
    if not isinstance(shown, TicketView):
        return None
    relations = shown.relations[-LISTED_RELATIONS:]
    more: dict[str, object] = {
        "reason": shown.closure and shown.closure.reason,
        "approval": shown.condition != "none" and shown.condition,
        "relations": [f"{it.relation} {it.ticket_id}" for it in relations],
    }
    return {
        "ticket_id": shown.id,
        "version": shown.version,
        "state": shown.state,
        "tag_ids": shown.tag_ids,
        "delegation": standing(shown.delegation),
    } | {name: value for name, value in more.items() if value}


def _room_bytes(world: World, turn: Turn) -> int:
    return tool_results.limit_bytes(world.setup.home, turn.bot, turn.role)


def whole(world: World, turn: Turn, ticket: Ticket, offset: int) -> dict[str, object]:
    shown = show_ticket(world, ticket)
    parts = [f"# {shown.title}", shown.body, "## History, newest first"]
    for seq in world.scan_all(whole_history(ticket.id), limit=LATEST_EVENTS, newest_first=True):
        event = show_event(world, ticket.id, seq)
        # A review's text may follow from an outsider's, which show_merge_request accounts for.
        is_elsewhere = event.merge_request_id or event.type in ("ticket_created", "ticket_edited")
        said = "" if is_elsewhere else event.text
        parts.append(f"{event.at:%Y-%m-%d %H:%M} {event.by} {event.summary}\n{said}".rstrip())
    head = standing(shown) or {}
    head["tags"] = [world.text(tag.name) for tag in tags_on(world, ticket)]
    room = max(_room_bytes(world, turn) - len(json.encode(head)), LEAST_PAGE_BYTES)
    return head | tool_results.page("\n\n".join(filter(None, parts)), offset, room)


def lines(world: World, turn: Turn, tickets: list[Ticket]) -> list[str]:
    """Give a line for each ticket, for as many as fit in one result."""
    room, found = _room_bytes(world, turn) - 100, []
    for ticket in tickets:
        held = f", with {ticket.delegate}" if ticket.delegate else ""
        title = title_and_body(world, ticket)[0][:120]
        line = f"{ids.public(TICKET, ticket.id)} ({ticket.state}{held}) {title}"
        if (room := room - len(json.encode(line)) - 1) < 0:
            break
        found.append(line)
    return found
