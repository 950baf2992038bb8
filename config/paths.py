"""The paths that a profile holds."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from ..core.settings.profile import Profile
from ..core.settings.tools import Sandbox, SandboxChoice
from .problems import Keys


def absolute(home: Path, path: str) -> str:
    return os.path.normpath(os.path.join(home, os.path.expanduser(path)))


def paths_in(profile: Profile) -> Iterator[tuple[Keys, str]]:
    if profile.workspace:
        yield ("workspace",), profile.workspace
    lists: dict[Keys, tuple[str, ...]] = {("skills",): profile.skills}
    sandboxes: dict[Keys, SandboxChoice] = {("sandbox",): profile.sandbox}
    sandboxes |= {("shells", name, "sandbox"): s.sandbox for name, s in profile.shells.items()}
    sandboxes |= {("mcp", name, "sandbox"): s.sandbox for name, s in profile.mcp.items()}
    for keys, sandbox in sandboxes.items():
        if isinstance(sandbox, Sandbox):
            lists |= {(*keys, "read_only"): sandbox.read_only, (*keys, "path"): sandbox.path}
    for keys, paths in lists.items():
        yield from (((*keys, index), path) for index, path in enumerate(paths))


def with_absolute_paths(home: Path, bot: str, profile: Profile) -> Profile:
    def each(paths: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(absolute(home, path) for path in paths)

    def settled(sandbox: SandboxChoice) -> SandboxChoice:
        if isinstance(sandbox, Sandbox) and (sandbox.read_only or sandbox.path):
            return replace(sandbox, read_only=each(sandbox.read_only), path=each(sandbox.path))
        return sandbox

    return replace(
        profile,
        workspace=absolute(home, profile.workspace or f"workspaces/{bot}"),
        skills=each(profile.skills),
        sandbox=settled(profile.sandbox),
        shells={name: replace(s, sandbox=settled(s.sandbox)) for name, s in profile.shells.items()},
        mcp={name: replace(s, sandbox=settled(s.sandbox)) for name, s in profile.mcp.items()},
    )
