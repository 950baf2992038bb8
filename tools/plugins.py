"""Tools that installed Python packages add through the entry point group `wakeful.tools`."""

import logging
import re
import threading
from collections.abc import Callable, Iterable
from functools import cache

from msgspec import Struct, json

from ..core.settings.home import Home
from ..core.tool import Tool
from .base import OutsideTool

GROUP = "wakeful.tools"
_NAME = re.compile(r"(?!.*__)[A-Za-z0-9_-]{1,64}")  # `__` marks an MCP server's tools

log = logging.getLogger(__name__)
_scanning = threading.Lock()


class _Plugin(Struct, frozen=True):
    title: str
    tools: Callable[[Home, str], Iterable[object]]


def tools(home: Home, bot: str) -> Iterable[Tool]:
    found, faults = _gather(home, bot)
    for fault in faults:
        log.error("%s goes without a plug-in: %s", bot, fault)
    return found


def problems(home: Home) -> list[str]:
    """Each plug-in that cannot be loaded, or that fails for some bot."""
    faults = (fault for bot in home.profiles for fault in _gather(home, bot)[1])
    return list(dict.fromkeys(faults))


def _gather(home: Home, bot: str) -> tuple[list[Tool], list[str]]:
    with _scanning:
        plugins, unloaded = _installed()
    found: dict[str, Tool] = {}
    faults = list(unloaded)
    for plugin in plugins:
        try:
            found = _with(found, plugin.tools(home, bot))
        except (Exception, SystemExit) as error:
            faults.append(_fault(plugin.title, error))
    return list(found.values()), faults


def _with(found: dict[str, Tool], offered: Iterable[object]) -> dict[str, Tool]:
    """Return a copy with the plug-in's tools added, so that it adds all of them or none."""
    found = dict(found)
    for tool in offered:
        if not isinstance(tool, OutsideTool):
            raise TypeError(f"it gave a {type(tool).__name__}, not an OutsideTool")
        if not _NAME.fullmatch(tool.name):
            raise ValueError(f"{tool.name!r} must be 1 to 64 letters, digits, '-' or single '_'")
        if tool.name in found:
            raise ValueError(f"there is a tool named {tool.name} already")
        if not issubclass(tool.arguments, dict if tool.schema else Struct):
            raise TypeError(f"the arguments of {tool.name} must be a Struct, or dict with a schema")
        json.encode([tool.description, tool.schema or json.schema(tool.arguments)])
        found[tool.name] = tool
    return found


@cache
def _installed() -> tuple[list[_Plugin], list[str]]:
    from importlib.metadata import entry_points

    try:
        entries = sorted(entry_points(group=GROUP), key=lambda entry: (entry.name, entry.value))
    except (OSError, TypeError, ValueError) as error:
        return [], [f"some installed package has a damaged entry_points.txt: {error}"]
    plugins, faults = [], []
    for entry in entries:
        title = f"the plug-in {entry.name} ({entry.value})"
        try:
            plugins.append(_Plugin(title, entry.load()))
        except (Exception, SystemExit) as error:
            faults.append(_fault(title, error))
    return plugins, faults


def _fault(title: str, error: BaseException) -> str:
    return f"{title} is broken: {type(error).__name__}: {error}. Fix or uninstall its package."
