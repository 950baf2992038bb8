"""The tools with which a bot sets, lists and cancels the watches of its Conversation."""

import dataclasses
from collections.abc import Iterable
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from ...core.errors import Refusal
from ...core.kernel import ids
from ...core.kernel.caller import Caller
from ...core.kernel.operation import perform
from ...core.kernel.world import World
from ...core.proposals.asking import propose, waiting_result
from ...core.schedules.timing import local_words
from ...core.settings.home import Home
from ...core.tool import Nothing, Tool
from ...core.transcripts.facts import TurnDistrusted
from ...core.turns.planned_endings import CAVEAT
from ...core.turns.rows import Turn
from ...core.turns.tool_calls import own_tool
from ...core.watches import rules
from ...core.watches.access import TOOLS, permission_to_look
from ...core.watches.looks import next_look
from ...core.watches.rows import WATCHES, Watched, wording_of
from ...core.watches.rules import CancelWatch, WantedWatch
from ...core.watches.settings import Watch, target_of
from ..builtin.schedules import LISTED_CHARACTERS, ROLES
from ..replies import Reply, plan_reply
from ..web.provenance import is_given

MAX_TEXT_CHARACTERS = 4000


class NewWatchArguments(Struct, forbid_unknown_fields=True):
    text: Annotated[str, Meta(pattern=r"\S", description="What to do about a change.")]
    command: str = ""
    url: str = ""
    feed: str = ""
    folder: str = ""
    cron: Annotated[str, Meta(description="In local time.")] = ""
    every_seconds: Annotated[int, Meta(ge=0)] = 0
    reply: Reply = ""


def _checked(world: World, bot: str, given: NewWatchArguments) -> WantedWatch:
    profile = world.profile(bot)
    least = profile.limits.schedule_seconds
    fields = {name: it for name, it in msgspec.to_builtins(given).items() if it}
    fields.pop("reply", None)
    if not (given.cron or given.every_seconds):
        fields["every_seconds"] = max(least, 60)
    try:
        entry = msgspec.convert(fields | {"name": "wanted"}, Watch)
    except msgspec.ValidationError as error:
        cause = "give a whole http:// or https:// URL" if "regex" in str(error) else str(error)
        raise Refusal("invalid", cause) from None
    timing = entry.timing(profile.timezone)
    if timing.shortest_gap_seconds(world.now) < least:
        message = f"a watch may look at most every {least:g} seconds (`limits.schedule_seconds`)"
        raise Refusal("invalid", message)
    if len(given.text) > MAX_TEXT_CHARACTERS:
        raise Refusal("too_large", f"`text` may have at most {MAX_TEXT_CHARACTERS:,} characters")
    kind, target = target_of(entry)
    return WantedWatch(kind, target, given.text, timing.timezone, timing.cron, timing.every_seconds)


def _is_given(world: World, turn: Turn, wanted: WantedWatch) -> bool:
    """Whether it is a URL that `web_fetch` could get unasked, since the bot did not compose it."""
    profile = world.profile(turn.bot)
    if wanted.watch not in ("url", "feed") or profile.web.given_urls != "allow":
        return False
    return turn.trusted and is_given(world, turn, profile, wanted.target)


def _active(world: World, bot: str) -> list[Watched]:
    return [row for row in world.live(WATCHES) if row.plan.bot == bot and row.state == "active"]


@own_tool(NewWatchArguments, ROLES, exempt=False)
def set_watch(world: World, turn: Turn, given: NewWatchArguments) -> object:
    """Wake when one of these changes: a command's output, a page (`url`), an RSS or Atom `feed`,
    a workspace `folder`. With `cron`, a feed makes a briefing."""
    wanted, most = _checked(world, turn.bot, given), world.profile(turn.bot).limits.schedules
    if sum(not row.plan.name for row in _active(world, turn.bot)) >= most:
        raise Refusal("conflict", f"you have {most} watches (`limits.schedules`); cancel one first")
    permission = permission_to_look(world, turn, wanted.watch, wanted.target)
    if permission == "deny":
        raise Refusal(
            "forbidden", f"`{TOOLS[wanted.watch]}` is denied to you, so this watch is too"
        )
    # If this very call was approved, a person has already seen what it looks at.
    approved = bool(turn.approval) or _is_given(world, turn, wanted)
    # A grant can let a call through after an outsider's text, but gives no right to later looks.
    if not approved and (permission == "ask" or not turn.trusted):
        shown = replace(wanted, approval_covers="every look, until the watch is cancelled")
        approval = propose(world, turn, rules.TOOL, msgspec.to_builtins(shown))
        return waiting_result(approval) | {CAVEAT: "It is not set yet, and no reply was sent."}
    id = rules.start(world, turn.id, wanted, approved)
    row = world.need(WATCHES, id)
    note = "A look now is the baseline and tells you nothing. If it fails, the owner is told."
    return _brief(world, row) | {"note": note} | plan_reply(world, turn, given.reply)


def _brief(world: World, row: Watched) -> dict[str, object]:
    fields = {
        "watch_id": ids.public(WATCHES.prefix, row.id),
        "name": row.plan.name,
        row.plan.kind: wording_of(world, row.id).target[:LISTED_CHARACTERS],
        "cron": row.plan.timing.cron,
        "every_seconds": row.plan.timing.every_seconds,
        "next": local_words(next_look(row, world.now), row.plan.timing.timezone),
        "failing": bool(row.failures),
    }
    return {name: value for name, value in fields.items() if value}


@own_tool(Nothing, ROLES)
def list_watches(world: World, turn: Turn, given: Nothing) -> object:
    """List this Conversation's watches."""
    rows = [row for row in _active(world, turn.bot) if row.plan.conversation == turn.conversation]
    if turn.trusted and not all(row.plan.trusted for row in rows):
        world.emit(TurnDistrusted(turn.id))
    return {
        "watches": [
            _brief(world, row) | {"text": wording_of(world, row.id).text[:LISTED_CHARACTERS]}
            for row in rows
        ]
    }


class WatchArguments(Struct):
    watch_id: str
    reply: Reply = ""


@own_tool(WatchArguments, ROLES, exempt=False)
def cancel_watch(world: World, turn: Turn, given: WatchArguments) -> object:
    """Cancel a watch."""
    row = world.get(WATCHES, ids.parse(WATCHES.prefix, given.watch_id))
    if not row or (row.plan.bot, row.plan.conversation) != (turn.bot, turn.conversation):
        raise Refusal("not_found", f"this Conversation has no watch {given.watch_id}")
    perform(world, CancelWatch(given.watch_id, by=Caller.of(turn)))
    return {"cancelled": True, **plan_reply(world, turn, given.reply)}


def tools(home: Home, bot: str) -> Iterable[Tool]:
    abilities = "asks once, if its command or URL would."
    return dataclasses.replace(set_watch, abilities=abilities), list_watches, cancel_watch
