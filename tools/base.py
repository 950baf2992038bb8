"""Tools that work outside the Host's state, on the event loop."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.kernel.reader import Disk
from ..core.kernel.vocabulary import Role
from ..core.settings.home import Home
from ..core.settings.profile import Profile
from ..core.tool import Tool
from ..core.turns.rows import Turn
from .sharing import Sharing

ONLY_BY_FLOW = "this repository changes only through a Flow with a clone, whose work is reviewed"


@dataclass(frozen=True, kw_only=True)
class Workplace:
    """Where, and for whom, one call runs."""

    home: Home
    bot: str
    conversation: str
    role: Role
    workspace: Path
    # None unless the journal is in PostgreSQL.
    sharing: Sharing | None = None

    @property
    def profile(self) -> Profile:
        return self.home.profiles[self.bot]

    @property
    def is_flows_repository(self) -> bool:
        """Whether it is the repository that the bot may change only by a reviewed merge."""
        return self.workspace == Path(self.profile.workspace) and self.home.has_reviews(self.bot)


@dataclass(frozen=True, kw_only=True)
class TurnWorkplace(Workplace):
    """A Workplace for tools that also read the journal."""

    turn: Turn
    disk: Disk


@dataclass(frozen=True, kw_only=True)
class OutsideTool(Tool):
    """`run` is cancelled at a stop and at the time limit, and must then end what it started.

    It may return a Change, which is committed with the result; the Change's answer is the result.
    """

    run: Callable[[TurnWorkplace, Any], Awaitable[object]]
