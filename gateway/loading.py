"""Loads a home with every check that a Host makes, and without the HTTP server's slow imports."""

from pathlib import Path

from ..config.home import load_home
from ..core.settings.home import Home
from ..tools.name_check import check_tool_names
from .channels.registry import check_channels


def load(path: Path) -> Home:
    home = load_home(path)
    check_tool_names(home)
    check_channels(home)
    return home
