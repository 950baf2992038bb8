"""Rule 10: a call may carry the Turn's reply, so that no model call is spent on saying it."""

from typing import Annotated

from msgspec import Meta, Struct, to_builtins

from ..core.kernel.world import Change, World
from ..core.turns import planned_endings
from ..core.turns.rows import Turn

# Only an Orchestrator is offered an argument of this type.
Reply = Annotated[str, Meta(description="Sent if this works, ending your Turn.")]

# These are read mostly in a later Turn.
SENT = "Sent, which ended this Turn."
MAYBE_SENT = (
    "Sent, ending this Turn, unless another call of this step failed or gave you something to read."
)


def plan_reply(world: World, turn: Turn, reply: str, footnote: str = "") -> dict[str, str]:
    """Gives what the call's result should say of the reply, which is nothing if there is none.

    If a call of the step fails, the reply is not sent. The model writes it before it has the
    result, so a `footnote` can add what only the Host knows.
    """
    if turn.assignment or not reply.strip():
        return {}
    planned_endings.plan(world, turn, f"{reply.strip()}\n\n{footnote}".rstrip())
    return {"reply": SENT if turn.calls == 1 else MAYBE_SENT}


class PlanReply(Change, frozen=True):
    """Gives the result of a call that ran outside the Host, and plans its reply."""

    turn: Turn
    reply: str
    result: Struct

    def decide(self, world: World) -> object:
        return to_builtins(self.result) | plan_reply(world, self.turn, self.reply)
