"""Makes a profile's paths absolute."""

import os
from pathlib import Path

from msgspec.structs import replace

from ..core.settings import Profile
from ..core.tool_settings import Sandbox


def absolute(home: Path, path: str) -> str:
    return os.path.normpath(os.path.join(home, os.path.expanduser(path)))


def with_absolute_paths(home: Path, bot: str, profile: Profile) -> Profile:
    sandbox = profile.sandbox
    if isinstance(sandbox, Sandbox) and sandbox.read_only:
        sandbox = replace(sandbox, read_only=tuple(absolute(home, p) for p in sandbox.read_only))
    return replace(
        profile,
        workspace=absolute(home, profile.workspace or f"workspaces/{bot}"),
        skills=tuple(absolute(home, path) for path in profile.skills),
        sandbox=sandbox,
    )
