"""Whether a bot may look at something by itself, which follows from what its tools may do."""

from pathlib import PurePosixPath

from ..kernel.vocabulary import Permission
from ..kernel.world import World
from ..settings.profile import Profile
from ..settings.setup import permission_for
from ..settings.tools import Sandbox
from ..turns.rows import Turn
from .settings import WatchKind

# The tool that would make the same look in a Turn.
TOOLS: dict[WatchKind, str] = {
    "command": "shell",
    "url": "web_fetch",
    "feed": "web_fetch",
}


def permission_to_look(world: World, turn: Turn, kind: WatchKind, target: str) -> Permission:
    """For the Turn that sets the watch. Grants do not count, since each is for single calls."""
    profile = world.profile(turn.bot)
    if kind == "folder":
        return "allow" if is_in_workspace(profile, target) else "ask"
    tool = world.setup.kit(turn.bot, "worker").tools.get(TOOLS[kind])
    if tool is None:
        return "deny"
    met = ["allow", "exempt", *(["profile"] if permission_for(profile, tool) == "allow" else [])]
    assert tool.needs
    needs = tool.needs(world, turn, tool.arguments(target))
    return "allow" if all(need.rule in met for need in needs) else "ask"


def is_in_workspace(profile: Profile, folder: str) -> bool:
    """Judged by its name alone. The look then refuses a link that leads out."""
    path = PurePosixPath(profile.workspace, folder)
    return not (folder.startswith("~") or ".." in path.parts) and path.is_relative_to(
        profile.workspace
    )


def reads_outsiders_text(profile: Profile, kind: WatchKind) -> bool:
    """A page or a feed is an outsider's text, and so is the output of a command that is online."""
    if kind != "command":
        return kind != "folder"
    sandbox = profile.sandbox
    if isinstance(sandbox, Sandbox):
        return bool(sandbox.network or sandbox.hosts)
    return sandbox == "none"
