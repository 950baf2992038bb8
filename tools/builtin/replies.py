"""Rule 10: a call may carry the Turn's reply, so that no model call is spent on saying it."""

from typing import Annotated

from msgspec import Meta

from ...core.kernel.world import World
from ...core.turns import planned_endings
from ...core.turns.rows import Turn

Reply = Annotated[
    str, Meta(description="What to tell the person. It is sent, and ends your Turn, if this works.")
]


def plan_reply(world: World, turn: Turn, reply: str) -> bool:
    """Whether there is one. If a call of the step fails, the reply is not sent."""
    if reply := reply.strip():
        planned_endings.plan(world, turn, reply)
    return bool(reply)
