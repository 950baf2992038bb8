"""The Orchestrator's tools for speaking, and for not speaking."""

from collections.abc import Iterable
from dataclasses import replace

from msgspec import Struct

from ...core.conversations.bot_to_bot import say, write_to_bot
from ...core.conversations.rows import line_of
from ...core.conversations.settings import BOT_PREFIX
from ...core.errors import Refusal
from ...core.kernel import ids
from ...core.kernel.world import World
from ...core.settings.home import Home
from ...core.tool import Nothing, Text, Tool
from ...core.turns.facts import SilenceChosen
from ...core.turns.rows import Turn
from ...core.turns.tool_calls import own_tool
from ..schema import schema_of

TO = (
    "Leave out for this Conversation. Another bot sees only this text, and its answer wakes you"
    " here: end your Turn, and write again only if you need more, never to thank it."
)


class SendMessageArguments(Struct):
    text: Text
    to: str = ""


def _addressees(home: Home, bot: str) -> list[str]:
    # Bots may inherit one list that names them all, so a bot's own name is left out.
    return [to for to in dict.fromkeys(home.profiles[bot].send_to) if to != BOT_PREFIX + bot]


@own_tool(SendMessageArguments)
def send_message(world: World, turn: Turn, given: SendMessageArguments) -> object:
    """Speak before you have finished. It starts no work. Do not repeat it in your reply."""
    to, line = given.to or turn.conversation, line_of(world, turn.bot, turn.conversation)
    if line and to == BOT_PREFIX + line.asker:
        to = turn.conversation
    if to != turn.conversation:
        if to not in (listed := _addressees(world.setup.home, turn.bot)):
            others = f", or use one of: {', '.join(listed)}" if listed else ""
            raise Refusal("forbidden", f"you may not write to {to[:80]!r}; leave out `to`{others}")
        if to.startswith(BOT_PREFIX):
            seq = write_to_bot(world, turn, to.removeprefix(BOT_PREFIX), given.text)
            return {"source_id": ids.public(ids.SOURCE, seq)}
    return {"message_id": ids.public(ids.MESSAGE, say(world, turn, to, given.text))}


@own_tool(Nothing)
def stay_silent(world: World, turn: Turn, given: Nothing) -> object:
    """End this Turn with no reply."""
    world.emit(SilenceChosen(turn.id))
    return {"silent": True}


def tools(home: Home, bot: str) -> Iterable[Tool]:
    # A `to` that was not offered is still read, so that its text does not go to the wrong place.
    schema = schema_of(send_message).parameters
    offered = {"text": schema["properties"]["text"]}
    if listed := _addressees(home, bot):
        offered["to"] = {"type": "string", "enum": listed, "description": TO}
    return replace(send_message, schema=schema | {"properties": offered}), stay_silent
