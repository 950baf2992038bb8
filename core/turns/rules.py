"""Starting, holding and continuing a Turn, whoever runs it."""

from msgspec import json

from ..kernel.vocabulary import Hold
from ..kernel.world import World
from ..settings.setup import Kit
from ..sources.tables import SOURCES
from ..transcripts.facts import PromptStored
from ..transcripts.rows import PROMPTS
from .facts import TurnContinued, TurnHeld
from .rows import Turn


def store_prompt(world: World, kit: Kit) -> str:
    if kit.digest not in world.durable_prompts:
        if world.disk.get(PROMPTS, kit.digest):
            world.durable_prompts.add(kit.digest)
        elif world.get(PROMPTS, kit.digest) is None:
            world.emit(PromptStored(kit.digest), json.encode(kit.prompt).decode())
    return kit.digest


def hold(world: World, turn: Turn, kind: Hold, why: str) -> None:
    if turn.hold != kind:
        world.emit(TurnHeld(turn.id, kind), why)


def go_on(world: World, turn: Turn) -> None:
    if turn.hold:
        world.emit(TurnContinued(turn.id))


def answers_a_person(world: World, turn: Turn) -> bool:
    """Whether its next step answers a person, counting the messages that would join it."""
    if turn.assignment:
        return False
    waiting = world.agenda.by_bot[turn.bot].waiting.get(turn.conversation)
    return turn.for_person or bool(waiting and waiting.people)


def is_awaited(world: World, turn: Turn) -> bool:
    """Whether someone may wait for its outcome. No one waits for a schedule or an outside event."""
    sources = (world.need(SOURCES, id) for id in turn.woke_by)
    return answers_a_person(world, turn) or any(
        it.retried or it.origin.kind not in ("schedule", "event") for it in sources
    )
