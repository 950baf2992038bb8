"""`load_skill`: skills are listed by description, and their text is loaded on use."""

import asyncio
import logging
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from msgspec import Struct

from ...core.errors import Mistake, Refusal
from ...core.settings.home import Home
from ...core.tool import EVERY_ROLE, Tool
from ...core.turns.tool_results import Instructions
from .. import atomic_files
from ..base import OutsideTool, Workplace
from .folders import MAX_FILE_BYTES, SKILL_FILE, Skill, find, paths_of, read

_MAX_LISTED_FILES = 200
_DESCRIPTION = (
    "Load a skill's instructions. When a task matches a skill below, load it first and follow "
    "it. To read a file that the instructions mention, call again with its path as `file`."
)

log = logging.getLogger(__name__)


class Load(Struct, forbid_unknown_fields=True):
    skill: str
    file: str = ""


def tools(home: Home, bot: str) -> Iterable[Tool]:
    skills, faults = find(home, paths_of(home, bot))
    for fault in faults:
        log.warning("%s goes without a skill: %s", bot, fault)
    if not skills:
        return

    async def run(place: Workplace, call: Load) -> object:
        if call.skill not in skills:
            raise Refusal("not_found", f"there is no such skill. Skills: {', '.join(skills)}")
        return await asyncio.to_thread(_load, skills[call.skill], call.file)

    listed = (f"- {skill.name}: {skill.description}" for skill in skills.values())
    yield OutsideTool(
        name="load_skill",
        description="\n".join([_DESCRIPTION, *listed]),
        arguments=Load,
        roles=EVERY_ROLE,
        default="allow",
        safe_to_repeat=True,
        run=run,
    )


def problems(home: Home) -> list[str]:
    """Each skill that cannot be offered, as `file:line: cause`."""
    lists = dict.fromkeys([(), *(paths_of(home, bot) for bot in home.profiles)])
    return list(dict.fromkeys(fault for paths in lists for fault in find(home, paths)[1]))


def _load(skill: Skill, file: str) -> object:
    if file not in ("", SKILL_FILE):
        return {"text": _other_file(skill.folder, file)}
    try:
        instructions = read(skill.folder).instructions
    except Mistake as mistake:
        raise Refusal("unavailable", str(mistake)) from None
    files = other_files(skill.folder)
    return Instructions(instructions=instructions, folder=str(skill.folder), files=files)


def other_files(folder: Path) -> list[str]:
    return list(islice(_files(folder), _MAX_LISTED_FILES))


def _files(folder: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names)):
            relative = str(path.relative_to(folder))
            if relative != SKILL_FILE and relative.isprintable() and _is_within(folder, path):
                yield relative


def _is_within(folder: Path, path: Path) -> bool:
    """Links are followed first. Hidden files, such as `.env`, are no part of a skill."""
    root, target = Path(os.path.realpath(folder)), Path(os.path.realpath(path))
    return (
        target.is_relative_to(root)
        and not any(part.startswith(".") for part in target.relative_to(root).parts)
        and os.path.isfile(target)
    )


def _other_file(folder: Path, file: str) -> str:
    path = folder / file.replace("\\", "/")
    try:
        if not _is_within(folder, path):
            raise Refusal("not_found", "the skill has no such file; load it to see its `files`")
        return atomic_files.read_text(path, MAX_FILE_BYTES)
    except (OSError, ValueError) as error:
        raise Refusal("invalid", f"that file cannot be read: {atomic_files.why(error)}") from None
