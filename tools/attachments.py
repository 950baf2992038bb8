"""To be filled."""

from collections.abc import Iterable

from ..core.home import Home
from ..core.tool import Tool


def tools(home: Home, bot: str) -> Iterable[Tool]:
    return ()
