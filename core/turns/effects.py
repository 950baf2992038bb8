"""What the Inbox asks of an Orchestrator or Assignment actor."""

from ..kernel.record import Effect
from ..model_calls.tries import Sending
from ..settings.home import Home
from ..settings.setup import Kit
from ..tool import Tool
from .rows import Turn


class Order(Effect, frozen=True):
    """`flight` comes back with the outcome, so that one that is no longer wanted is dropped."""

    turn: Turn
    flight: int


class AskModel(Order, frozen=True):
    home: Home
    kit: Kit
    # These three are copied from the step's `Tries`. The Turn's `asking` names the model.
    rounds: int
    overflowed: bool
    sending: Sending


class RunTool(Order, frozen=True):
    home: Home
    tool: Tool
    arguments: object
    workspace: str


class Cancel(Order, frozen=True):
    pass


class TryFailed(Effect, frozen=True):
    """Tells waiting clients that a failed model call will be tried again (rule 11, retries)."""

    turn: Turn
    tries: int
    message: str
