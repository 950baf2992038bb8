"""Starting, holding and continuing a Turn, whoever runs it."""

from msgspec import json

from ..facts.host import PromptStored
from ..facts.turns import TurnContinued, TurnHeld
from ..rows import Turn
from ..setup import Kit
from ..tables import PROMPTS, bot_row, host_row
from ..words import Hold
from ..world import World


def store_prompt(world: World, kit: Kit) -> str:
    if kit.digest not in world.durable_prompts:
        if world.disk.get(PROMPTS, kit.digest):
            world.durable_prompts.add(kit.digest)
        elif world.get(PROMPTS, kit.digest) is None:
            world.emit(PromptStored(kit.digest), json.encode(kit.prompt).decode())
    return kit.digest


def why_paused(world: World, bot: str) -> str:
    """Empty if it is not."""
    if bot not in world.setup.home.profiles:
        return f"the home has no profile for {bot}"
    if host_row(world).paused:
        return "the Host is paused"
    return f"{bot} is paused" if bot_row(world, bot).paused else ""


def hold(world: World, turn: Turn, kind: Hold, why: str) -> None:
    if turn.hold != kind:
        world.emit(TurnHeld(turn.id, kind), why)


def go_on(world: World, turn: Turn) -> None:
    if turn.hold:
        world.emit(TurnContinued(turn.id))


def answers_a_person(world: World, turn: Turn) -> bool:
    """Whether its next step would, counting the messages that would join it."""
    if turn.assignment:
        return False
    waiting = world.agenda.desks[turn.bot].waiting.get(turn.conversation)
    return turn.for_person or bool(waiting and waiting.people)
