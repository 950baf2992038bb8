"""Finds and reads skills in the Agent Skills format: folders that hold a SKILL.md."""

import os
import re
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import yaml
from msgspec import Struct

from ...core.errors import Mistake
from ...core.settings.home import Home
from .. import atomic_files

SKILL_FILE = "SKILL.md"
MAX_FILE_BYTES = 1 << 20
MAX_SKILLS = 500
MAX_FOLDERS = 2000
_NEVER_SKILLS = (".git", ".venv", "node_modules", "__pycache__", "__MACOSX")
_MAX_FRONTMATTER_CHARS = 16_000
_MAX_NAME_CHARS = 64
_MAX_DESCRIPTION_CHARS = 1024
_FRONTMATTER = re.compile(r"(\s*---[ \t]*\n.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_PLAIN_DESCRIPTION = re.compile(r"^description:[ \t]+(?=[^\s'\"|>])", re.MULTILINE)


class Skill(Struct, frozen=True):
    name: str
    description: str
    folder: Path


class SkillFile(Struct, frozen=True):
    skill: Skill
    instructions: str


def find(home: Home, paths: Iterable[str]) -> tuple[dict[str, Skill], list[str]]:
    """Skills in name order, and what is wrong with the rest. A later path wins a name."""
    common = home.path / "skills"
    skills: dict[str, Skill] = {}
    faults: list[str] = []
    for root in [*([common] if common.exists() else []), *(home.path / path for path in paths)]:
        try:
            skills |= _skills_under(root, faults)
        except (OSError, ValueError) as error:
            faults.append(f"{root}:1: cannot list these skills: {atomic_files.why(error)}")
    names = sorted(skills)
    faults += (
        f"{skills[name].folder / SKILL_FILE}:1: a bot has at most {MAX_SKILLS} skills; remove some"
        for name in names[MAX_SKILLS:]
    )
    return {name: skills[name] for name in names[:MAX_SKILLS]}, faults


def own_folder(home: Home, bot: str) -> Path:
    """Where the skills that a bot proposed are kept. No tool can reach it."""
    return home.path / "bots" / bot / "skills"


def paths_of(home: Home, bot: str) -> tuple[str, ...]:
    own = own_folder(home, bot)
    return (*([str(own)] if own.exists() else []), *home.profiles[bot].skills)


def _skills_under(root: Path, faults: list[str]) -> dict[str, Skill]:
    """Searches level by level, since a collection groups its skills, but not inside a skill."""
    folders, seen = deque([root]), set[Path]()
    skills: dict[str, Skill] = {}
    while folders:
        folder = folders.popleft()
        if (real := Path(os.path.realpath(folder))) in seen:
            continue
        seen.add(real)
        if len(seen) > MAX_FOLDERS:
            faults.append(f"{root}:1: over {MAX_FOLDERS:,} folders to search; name those of skills")
            break
        try:
            if (folder / SKILL_FILE).is_file():
                skill = read(folder).skill
                first = skills.setdefault(skill.name, skill)
                if first is not skill:
                    raise _fault(folder, 1, f"{first.folder} has this name too; rename one")
            elif misnamed := min(folder.glob("[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]*"), default=None):
                faults.append(f"{misnamed}:1: rename this file to {SKILL_FILE}")
            else:
                inside = (it for it in folder.iterdir() if it.name not in _NEVER_SKILLS)
                folders += sorted(filter(os.path.isdir, inside))
        except Mistake as mistake:
            faults.append(str(mistake))
        except OSError as error:
            if folder is root:
                raise
            faults.append(str(_fault(folder, 1, atomic_files.why(error))))
    return skills


def read(folder: Path) -> SkillFile:
    try:
        text = atomic_files.read_text(folder / SKILL_FILE, MAX_FILE_BYTES)
    except (OSError, ValueError) as error:
        raise _fault(folder, 1, atomic_files.why(error)) from None
    return parse(folder, text)


def parse(folder: Path, text: str) -> SkillFile:
    frontmatter = _FRONTMATTER.match(text[:_MAX_FRONTMATTER_CHARS])
    if not frontmatter:
        raise _fault(folder, 1, "start with `name:` and `description:` between two `---` lines")
    fields = _fields(folder, frontmatter[1].replace("\N{NO-BREAK SPACE}", " "))
    name = _text(folder, fields, "name") or folder.name
    if len(name) > _MAX_NAME_CHARS or not name.isprintable():
        line = fields["name"].start_mark.line + 1 if "name" in fields else 1
        raise _fault(folder, line, f"give it a `name` of at most {_MAX_NAME_CHARS} characters")
    description = _text(folder, fields, "description")
    if not description:
        raise _fault(folder, 1, "add a `description` that says when to use the skill")
    skill = Skill(name, description[:_MAX_DESCRIPTION_CHARS], folder)
    return SkillFile(skill, text[frontmatter.end() :].strip())


def _fields(folder: Path, frontmatter: str) -> dict[str, yaml.Node]:
    """Read the fields as YAML nodes, which have line numbers, keep `no` a word and do not
    expand aliases."""
    try:
        node = _compose(frontmatter)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise _fault(folder, line, f"this is not YAML: {error.problem}") from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise _fault(folder, 1, "the lines between `---` are not YAML") from None
    if not isinstance(node, yaml.MappingNode):
        return {}
    return {key.value: value for key, value in node.value if isinstance(key, yaml.ScalarNode)}


@lru_cache(maxsize=2 * MAX_SKILLS)
def _compose(frontmatter: str) -> object:
    """Parse with a cache, since each role of each bot reads the same skills on the event loop."""
    try:
        return yaml.compose(frontmatter, yaml.BaseLoader)
    except yaml.YAMLError:
        # Published skills often have `description: Use when: ...`, which other clients accept.
        with suppress(yaml.YAMLError):
            folded = _PLAIN_DESCRIPTION.sub("description: >-\n ", frontmatter)
            return yaml.compose(folded, yaml.BaseLoader)
        raise


def _text(folder: Path, fields: dict[str, yaml.Node], key: str) -> str:
    node = fields.get(key)
    if node is None:
        return ""
    if not isinstance(node, yaml.ScalarNode):
        raise _fault(folder, node.start_mark.line + 1, f"`{key}` must be text; put it in quotes")
    # YAML's escapes can spell surrogates, in pairs or alone, and JSON cannot carry those.
    text: str = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return " ".join(text.split())


def _fault(folder: Path, line: int, cause: str) -> Mistake:
    return Mistake(f"{folder / SKILL_FILE}:{line}: {cause}")
