"""The messages between actors."""

from asyncio import Future

from msgspec import Struct

from ..core.kernel.record import Commit, Effect
from ..core.kernel.world import Change
from ..core.turns.effects import Order
from .base import Ref

Reply = Future[object]


class Submission(Struct):
    change: Change
    key: str = ""
    reply: Reply | None = None


class Decide(Struct, frozen=True):
    """To the Inbox, by way of Policy if they bring Sources."""

    submissions: list[Submission]


class Tick(Struct, frozen=True):
    """To the Inbox: something may have fallen due."""


class Rebuild(Struct, frozen=True):
    """To the Inbox: this Orchestrator or Assignment actor has crashed."""

    runner: Ref


class Append(Struct, frozen=True):
    """To the Journal: write this, and only then let the rest go."""

    commit: Commit
    answers: list[tuple[Reply, object]]
    orders: list[tuple[Ref, Order]]
    # Those that are no orders.
    effects: list[Effect]
