"""`propose_change`: a bot asks its owner to approve a skill, or a change to its profile."""

import asyncio
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from ...core.errors import Refusal
from ...core.proposals.revisions import TOOL, ProposeRevision
from ...core.proposals.rows import Edit, Part
from ...core.settings.home import Home
from ...core.settings.profile import Profile
from ...core.tool import Tool
from ..base import OutsideTool, TurnWorkplace

MAX_TEXT_CHARACTERS = 20_000
MAX_REMARK_CHARACTERS = 1000
# The model is told these only when it asks, since a description is paid for at every call.
_HOW = {
    "skill": "Give `name`, `description` (when to use it) and `text` (the instructions).",
    "persona": "Give the whole new persona as `text`.",
    "policy": "Give a rule's `name`, and as `text` YAML such as `{match: {kind: event, topic:"
    " 'ci.*'}, wake: digest, after: {count: 20, seconds: 600}}`. `wake` is now, digest, passive or"
    " silent. The first rule that matches wins, and a new one goes last.",
    "schedules": "Give a schedule's `name`, and as `text` YAML such as `{cron: '0 8 * * mon-fri',"
    " text: Plan the day.}`.",
}


class ProposalArguments(Struct, forbid_unknown_fields=True):
    part: Part
    name: str = ""
    text: str = ""
    description: str = ""
    remove: bool = False
    why: Annotated[str, Meta(description="One sentence.")] = ""


async def _run(place: TurnWorkplace, call: ProposalArguments) -> object:
    text = call.text.replace("\r\n", "\n").strip()
    if not (text or call.remove):
        return {"how": _HOW[call.part], "now": _current(place.profile, call.part)}
    if call.remove and (text or call.part == "persona"):
        raise Refusal("invalid", "`remove` takes the `name` of a skill, rule or schedule, alone")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise Refusal("too_large", f"`text` may have at most {MAX_TEXT_CHARACTERS:,} characters")
    if max(len(call.why), len(call.description), len(call.name)) > MAX_REMARK_CHARACTERS:
        raise Refusal("too_large", "keep `name`, `description` and `why` to a sentence or two")
    await asyncio.to_thread(import_module, ".drafts", __package__)
    from .drafts import draft

    edit = Edit(call.part, "" if call.part == "persona" else call.name, text, call.description)
    made = await asyncio.to_thread(draft, place.home, place.bot, place.conversation, edit)
    if not made.diff:
        raise Refusal("conflict", "that would change nothing")
    return ProposeRevision(place.turn.id, edit, " ".join(call.why.split()), made.diff)


def _current(profile: Profile, part: Part) -> object:
    if part == "skill":
        return "load_skill lists your skills, if you have any"
    return _written(msgspec.to_builtins(getattr(profile, part)))


def _written(value: object) -> object:
    """Leaves out what is not set."""
    if isinstance(value, dict):
        return {key: _written(it) for key, it in value.items() if it not in (None, (), [], {})}
    return list(map(_written, value)) if isinstance(value, list | tuple) else value


def tools(home: Home, bot: str) -> Iterable[Tool]:
    yield OutsideTool(
        name=TOOL,
        description="Ask the owner to approve a new skill or a lasting change to yourself."
        " With only `part`, it explains that part.",
        arguments=ProposalArguments,
        roles=frozenset({"orchestrator", "worker"}),
        default="allow",
        abilities="the owner must approve.",
        safe_to_repeat=True,
        run=_run,
    )
