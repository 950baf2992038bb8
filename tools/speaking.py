"""The Orchestrator's tools for speaking, and for not speaking."""

from collections.abc import Iterable

from msgspec import Struct

from ..core import ids
from ..core.facts.sources import MessageSent
from ..core.facts.turns import SilenceChosen
from ..core.home import Home
from ..core.rows import Turn
from ..core.rules.calls import own_tool
from ..core.tool import Nothing, Text, Tool
from ..core.world import World


class Message(Struct):
    text: Text


@own_tool(Message)
def send_message(world: World, turn: Turn, given: Message) -> object:
    """Say something now and carry on. Your closing text is sent without this."""
    sent = MessageSent(turn.bot, turn.conversation, "bot", turn.id)
    return {"message_id": ids.public(ids.MESSAGE, world.emit(sent, given.text, turn.id))}


@own_tool(Nothing)
def stay_silent(world: World, turn: Turn, given: Nothing) -> object:
    """End this Turn with no reply."""
    world.emit(SilenceChosen(turn.id))
    return {"silent": True}


def tools(home: Home, bot: str) -> Iterable[Tool]:
    return send_message, stay_silent
