"""Whether a bot may look at something by itself, which follows from what its tools may do."""

from pathlib import PurePosixPath

from ..kernel.vocabulary import Permission
from ..kernel.world import World
from ..settings import allow_rules
from ..settings.profile import Profile
from ..settings.setup import permission_for
from ..settings.tools import Sandbox
from .settings import WatchKind

# The tool that would make the same look in a Turn.
TOOLS: dict[WatchKind, str] = {
    "command": "shell",
    "url": "web_fetch",
    "feed": "web_fetch",
}


def permission_to_look(world: World, bot: str, kind: WatchKind, target: str) -> Permission:
    profile = world.profile(bot)
    if kind == "folder":
        return "allow" if is_in_workspace(profile, target) else "ask"
    tool = world.setup.kit(bot, "worker").tools.get(TOOLS[kind])
    if tool is None:
        return "deny"
    if kind == "command" and allow_rules.covers(profile.allow_commands, target):
        return "allow"
    return permission_for(profile, tool)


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
