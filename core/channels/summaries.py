"""How a bot stands, what it has spent and what it was granted, in words that suit a phone."""

from itertools import islice

from ..alerts.rows import ALERTS
from ..alerts.views import headline_of
from ..approvals.rows import APPROVALS, GRANTS, grants_index
from ..approvals.views import show_grant
from ..bots.rows import bot_row
from ..bots.views import show_bot
from ..budgets.rows import DAYS
from ..budgets.rules import counted_tokens, used_today
from ..kernel import ids
from ..kernel.times import day_of
from ..kernel.world import World
from ..outbox.rows import DELIVERIES, outbox_index
from ..sources.tables import sources_index
from ..turns.rows import Turn
from ..turns.tables import TURNS
from ..visible_text import visible

MAX_LISTED = 10
USAGE_DAYS = 7


def name_of(turn: Turn) -> str:
    """The id by which a person knows a piece of work."""
    return ids.optional(ids.ASSIGNMENT, turn.assignment) or ids.public(ids.TURN, turn.id)


def status_of(world: World, bot: str, conversation: str) -> str:
    """Word the status without quoting other Conversations, whose erasure would miss this copy."""
    turns = [it for it in world.live(TURNS) if it.bot == bot]
    view = show_bot(world, bot, world.setup.home, turns, world.now)
    waits_for_model = view.state == "held" and any(it.hold == "provider" for it in turns)
    reason = "its model does not answer" if waits_for_model else view.reason
    head = f"{reason}." if view.state == "paused" else f"{bot} is {view.state}{_aside(reason)}."
    if pending := world.agenda.by_bot[bot].pending:
        head += f" Pending Sources: {pending:,}."
    lists = {
        "Work": [_work(world, it, conversation) for it in turns[: MAX_LISTED + 1]],
        "Approvals (/allow ID, /deny ID)": [
            f"{ids.public(ids.APPROVAL, it.id)}: {it.tool}"
            for it in world.live(APPROVALS)
            if it.bot == bot and it.state == "pending"
        ],
        "Failed (/retry)": _ids(world, ids.SOURCE, sources_index(bot, "needs_repair")),
        "Not sent (/retry ID)": _ids(world, DELIVERIES.prefix, outbox_index("failed", bot)),
        "Perhaps not sent (/retry ID)": _ids(
            world, DELIVERIES.prefix, outbox_index("unknown", bot)
        ),
        "Alerts": [
            headline_of(world, it)
            for it in world.live(ALERTS)
            if it.state == "open" and it.bot in ("", bot)
        ],
    }
    return "\n\n".join([head, *(_listed(title, it) for title, it in lists.items() if it)])


def _aside(words: str | None) -> str:
    return f" ({words})" if words else ""


def _ids(world: World, prefix: str, index: str) -> list[str]:
    return [ids.public(prefix, id) for id in world.scan(index, limit=MAX_LISTED + 1)]


def _work(world: World, turn: Turn, conversation: str) -> str:
    is_here = turn.conversation == conversation
    title = world.text(turn.assignment)[:80] if turn.assignment and is_here else ""
    where = "here" if is_here else f"in {turn.conversation}"
    state = turn.state + _aside(turn.hold)
    return f"{name_of(turn)}{_aside(' '.join(title.split()))}: {state} {where}"


def _listed(title: str, lines: list[str]) -> str:
    more = ["and more"] if len(lines) > MAX_LISTED else []
    return "\n- ".join([f"**{title}**", *islice(lines, MAX_LISTED), *more])


def usage_of(world: World, bot: str) -> str:
    row, budget, today = bot_row(world, bot), world.profile(bot).budget, day_of(world.now)
    usage, money = used_today(row, world.now)
    days = range(today - USAGE_DAYS + 1, today + 1)
    week = [
        (it.usage, it.money)
        for day in days
        if (it := row if day == row.day else world.get(DAYS, f"{bot}/{day}"))
    ]
    week_tokens, week_money = sum(counted_tokens(it) for it, _ in week), sum(it for _, it in week)
    lines = [
        f"Today (UTC): {counted_tokens(usage):,.0f} of {budget.tokens_per_day:,} tokens",
        f"Last {USAGE_DAYS} days: {week_tokens:,.0f} tokens",
    ]
    if week_money or budget.money_per_day is not None:
        cap = "" if budget.money_per_day is None else f" of {budget.money_per_day:,.2f}"
        lines[0] += f", costing {money:,.4f}{cap}"
        lines[1] += f", costing {week_money:,.4f}"
    return "\n".join(lines)


def grants_of(world: World, bot: str) -> str:
    rows = (world.need(GRANTS, id) for id in world.walk(grants_index("active", bot)))
    # In a block of code, what a model wrote is not taken for Markdown.
    lines = [
        f"{ids.public(GRANTS.prefix, it.id)}: {visible(show_grant(world, it).covers)}"
        for it in rows
    ]
    if not lines:
        return f"{bot} has no grants."
    return "\n".join(["```", *lines, "```", "/revoke ID ends one."])
