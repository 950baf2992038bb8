"""The messages between actors, but for the Orders that `core/turns/effects.py` defines."""

from asyncio import Future
from collections.abc import Sequence
from concurrent import futures
from pathlib import Path

from msgspec import Struct

from ..core.kernel.record import Commit, Effect
from ..core.kernel.world import Change
from ..core.settings.home import Home
from ..core.turns.effects import AskModel, Order
from ..store.recent import Recent
from .base import Ref

Reply = Future[object]

# Each Order goes to the actor beside it.
Orders = Sequence[tuple[Ref, Order]]


class Submission(Struct, frozen=True):
    """A change, with its idempotency key and the future that is to get its answer."""

    change: Change
    key: str = ""
    reply: Reply | None = None


class Classify(Struct, frozen=True):
    """To Policy: give each of these `Admit` changes its verdict, and pass them to the Inbox."""

    submissions: Sequence[Submission]


class UseHome(Struct, frozen=True):
    """To Policy: classify by this home's rules from now on."""

    home: Home


class Decide(Struct, frozen=True):
    """To the Inbox: decide these changes, in this order."""

    submissions: Sequence[Submission]


class Tick(Struct, frozen=True):
    """To the Inbox: something may have fallen due."""


class Tidy(Struct, frozen=True):
    """To the Inbox: the Journal waits for a large commit, so this is the time to free memory."""


class Rebuild(Struct, frozen=True):
    """To the Inbox: this Orchestrator or Assignment actor has crashed."""

    runner: Ref


class Prepare(Struct, frozen=True):
    """To an Orchestrator or Assignment actor: build this order's request, and send nothing.

    The order itself follows once the commit that `unwritten` ends with is on disk.
    """

    order: AskModel
    unwritten: Recent


class Retire(Struct, frozen=True):
    """To an Orchestrator or Assignment actor that has no call under way: stop."""


class Adopt(Struct, frozen=True):
    """To the Journal: go on in this compacted copy. The reply is what prevented that, or None."""

    copy: Path
    reply: "futures.Future[Exception | None]"


class Append(Struct, frozen=True):
    """To the Journal: write this commit, and only then release its answers and effects."""

    commit: Commit
    answers: Sequence[tuple[Reply, object]]
    orders: Orders = ()
    # These go to the event bus.
    effects: Sequence[Effect] = ()
    # Whether the Inbox is to be sent a Tidy while the commit is written.
    asks_for_tidy: bool = False
