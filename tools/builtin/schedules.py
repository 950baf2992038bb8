"""The tools with which a bot sets, lists and cancels the schedules of its Conversation."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

from msgspec import Meta, Struct, json

from ...core.errors import Refusal
from ...core.kernel import ids
from ...core.kernel.caller import Caller
from ...core.kernel.operation import perform
from ...core.kernel.vocabulary import Role
from ...core.kernel.world import World
from ...core.schedules.facts import ScheduleSet
from ...core.schedules.rows import SCHEDULES, Scheduled, SchedulePlan
from ...core.schedules.rules import CancelSchedule
from ...core.schedules.timing import Timing, check_cron, check_zone, local_words, read_time
from ...core.settings.home import Home
from ...core.tool import Tool
from ...core.transcripts.facts import TurnDistrusted
from ...core.turns import tool_results
from ...core.turns.rows import Turn
from ...core.turns.tool_calls import own_tool
from ..replies import Reply, plan_reply

# Workers have these tools too: after an outsider's text an Orchestrator must delegate (rule 29).
ROLES: frozenset[Role] = frozenset({"orchestrator", "worker"})
LISTED_CHARACTERS = 200

Span = Annotated[int, Meta(ge=0)]
MAX_SPAN_SECONDS = 100 * 366 * 86400
AT = "As 17:30, tomorrow 09:00, friday 09:00 or 2030-01-31 09:00"
PLAIN = "Send the text without waking you. Best for a reminder."


class NewScheduleArguments(Struct):
    text: Annotated[str, Meta(pattern=r"\S", description="What to do then, or the message.")]
    at: Annotated[str, Meta(description=AT)] = ""
    in_seconds: Span = 0
    cron: Annotated[str, Meta(description="As 0 8 * * mon-fri")] = ""
    every_seconds: Span = 0
    timezone: Annotated[str, Meta(description="Only if they name another.")] = ""
    plain: Annotated[bool, Meta(description=PLAIN)] = False
    reply: Reply = ""


def _timing(given: NewScheduleArguments, zone: str, now: float) -> Timing:
    check_zone(zone)
    if max(given.in_seconds, given.every_seconds) > MAX_SPAN_SECONDS:
        raise ValueError("that is over a hundred years; give a shorter time, in seconds")
    ways = sum(map(bool, (given.at, given.in_seconds, given.cron)))
    if ways > 1 or (given.cron and given.every_seconds) or not (ways or given.every_seconds):
        raise ValueError("give one of `at`, `in_seconds`, `cron` and `every_seconds`")
    if given.cron:
        check_cron(given.cron)
    at = read_time(given.at, zone, now) if given.at else given.in_seconds and now + given.in_seconds
    if at and at <= now:
        raise ValueError(f"{local_words(at, zone)} has passed; it is {local_words(now, zone)}")
    return Timing(zone, given.cron, given.every_seconds, at)


def _active(world: World, bot: str) -> list[Scheduled]:
    return [row for row in world.live(SCHEDULES) if row.plan.bot == bot and row.state == "active"]


@own_tool(NewScheduleArguments, ROLES, exempt=False)
def set_schedule(world: World, turn: Turn, given: NewScheduleArguments) -> object:
    """Set a reminder or later work, once (`at` or `in_seconds`) or repeating (`cron` or
    `every_seconds`). Give times as the person says them: they are read in {timezone}."""
    profile = world.profile(turn.bot)
    limits, zone = profile.limits, given.timezone or profile.timezone
    try:
        timing = _timing(given, zone, world.now)
    except ValueError as error:
        raise Refusal("invalid", str(error)) from None
    if timing.shortest_gap_seconds(world.now) < limits.schedule_seconds:
        least = f"{limits.schedule_seconds:g} seconds (`limits.schedule_seconds`)"
        raise Refusal("invalid", f"a schedule may repeat at most every {least}")
    if sum(not row.plan.name for row in _active(world, turn.bot)) >= limits.schedules:
        message = f"you have {limits.schedules} schedules (`limits.schedules`); cancel one first"
        raise Refusal("conflict", message)
    paced = not (given.plain or turn.for_person or turn.approval)
    plan = SchedulePlan(
        turn.bot, turn.conversation, timing, given.plain, trusted=turn.trusted, paced=paced
    )
    id = world.emit(ScheduleSet(plan, timing.first(world.now)), given.text, turn.id)
    made = _brief(world.need(SCHEDULES, id)) | {"now": local_words(world.now, zone)}
    # The person sees the time that was really set, whatever the model takes it to be.
    planned = plan_reply(world, turn, given.reply, f"(Next: {made['next']})")
    return made | (planned or {"note": "Say when it is next due."})


def _brief(row: Scheduled) -> dict[str, object]:
    timing = row.plan.timing
    fields = {
        "schedule_id": ids.public(SCHEDULES.prefix, row.id),
        "name": row.plan.name,
        "next": row.due and local_words(row.due, timing.timezone),
        "cron": timing.cron,
        "every_seconds": timing.every_seconds,
        "plain": row.plan.plain,
    }
    return {name: value for name, value in fields.items() if value}


class Listing(Struct):
    offset: Annotated[int, Meta(ge=0)] = 0


@own_tool(Listing, ROLES)
def list_schedules(world: World, turn: Turn, given: Listing) -> object:
    """List this Conversation's schedules."""
    here = [row for row in _active(world, turn.bot) if row.plan.conversation == turn.conversation]
    rows = sorted(here, key=lambda row: (row.due, row.id))[given.offset :]
    room_bytes, items = (
        tool_results.limit_bytes(world.setup.home, turn.bot, turn.role),
        list[object](),
    )
    for row in rows:
        item = _brief(row) | {"text": world.text(row.id)[:LISTED_CHARACTERS]}
        room_bytes -= len(json.encode(item)) + 1
        if room_bytes < LISTED_CHARACTERS and items:
            break
        items.append(item)
    if turn.trusted and not all(row.plan.trusted for row in rows[: len(items)]):
        world.emit(TurnDistrusted(turn.id))
    return {
        "now": local_words(world.now, world.profile(turn.bot).timezone),
        "schedules": items,
        "next_offset": given.offset + len(items) if len(items) < len(rows) else None,
    }


class ScheduleArguments(Struct):
    schedule_id: str
    reply: Reply = ""


@own_tool(ScheduleArguments, ROLES, exempt=False)
def cancel_schedule(world: World, turn: Turn, given: ScheduleArguments) -> object:
    """Cancel a schedule."""
    row = world.get(SCHEDULES, ids.parse(SCHEDULES.prefix, given.schedule_id))
    if not row or (row.plan.bot, row.plan.conversation) != (turn.bot, turn.conversation):
        raise Refusal("not_found", f"this Conversation has no schedule {given.schedule_id}")
    perform(world, CancelSchedule(given.schedule_id, by=Caller.of(turn)))
    return {"cancelled": True, **plan_reply(world, turn, given.reply)}


def tools(home: Home, bot: str) -> Iterable[Tool]:
    in_its_zone = set_schedule.description.format(timezone=home.profiles[bot].timezone)
    return replace(set_schedule, description=in_its_zone), list_schedules, cancel_schedule
