"""Turns a bot's Edit into the new text of one file, and refuses all that a bot may not change."""

import json
import re
from codecs import BOM_UTF8
from difflib import unified_diff
from pathlib import Path

import yaml
from msgspec import Struct
from msgspec.structs import replace

from ...config.files import decode, read_bytes
from ...config.home import profile_of
from ...config.inheritance import Inheritance
from ...config.tree import Node, parse_tree
from ...config.typed import decode as decode_settings
from ...core.errors import Mistake, Refusal
from ...core.kernel.vocabulary import DM
from ...core.policy.settings import Rule
from ...core.proposals.rows import Edit
from ...core.schedules.settings import Schedule
from ...core.settings.home import Home
from ...core.settings.profile import Profile
from ..skills import folders as skills
from . import yaml_edits

_SKILL_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,63}")


class RevisedFile(Struct, frozen=True):
    path: Path
    # The file's new content, or None to remove it.
    data: bytes | None
    # Empty if the file already says this. It has no lines of context, which could hold a secret.
    diff: str


def draft(home: Home, bot: str, conversation: str, edit: Edit) -> RevisedFile:
    """Reads the files as they are now. Raises Refusal, or OSError if one cannot be read."""
    try:
        if edit.part == "skill":
            return _skill(home, bot, edit)
        return _profile(home, bot, conversation, edit)
    except (Mistake, yaml.YAMLError, UnicodeError) as error:
        cause = str(error).replace(f"{home.path}/", "")
        raise Refusal("invalid", f"the result would not be valid: {cause}") from None


def changed_lines(diff: str) -> list[str]:
    """What a diff does, wherever in its file that now is."""
    return [line for line in diff.split("\n") if not line.startswith("@@")]


def _diff(home: Home, path: Path, old: str, new: str) -> str:
    name = str(path.relative_to(home.path))
    before, after = (it.removesuffix("\n").split("\n") if it else [] for it in (old, new))
    return "\n".join(unified_diff(before, after, name, name, n=0, lineterm=""))


def _skill(home: Home, bot: str, edit: Edit) -> RevisedFile:
    if not _SKILL_NAME.fullmatch(edit.name):
        raise Refusal("invalid", "a skill's `name` is lower-case letters, digits and hyphens")
    folder = skills.own_folder(home, bot) / edit.name
    taken = skills.find(home, skills.paths_of(home, bot))[0].get(edit.name)
    if taken and taken.folder != folder:
        raise Refusal("forbidden", f"the skill {edit.name} is the owner's; choose another name")
    path, new = folder / skills.SKILL_FILE, ""
    if edit.text:
        if not (description := " ".join(edit.description.split())):
            raise Refusal("invalid", "give the skill a `description` that says when to use it")
        quoted = json.dumps(description, ensure_ascii=False)
        new = f"---\nname: {edit.name}\ndescription: {quoted}\n---\n\n{edit.text}\n"
        skills.parse(folder, new)
    old = decode(read_bytes(path)).replace("\r\n", "\n") if path.exists() else ""
    return RevisedFile(path, new.encode() if new else None, _diff(home, path, old, new))


def _profile(home: Home, bot: str, conversation: str, edit: Edit) -> RevisedFile:
    lineage = Inheritance(home.path, [])
    if (path := lineage.bots.get(bot)) is None:
        raise Refusal("not_found", f"the home has no profile for {bot}")
    data = read_bytes(path)
    before = profile_of(home, bot, lineage.tree(path))
    raw = decode(data)
    old = raw.replace("\r\n", "\n")
    wanted: Rule | Schedule | None = None
    if edit.part == "persona":
        is_same = before.persona.strip() == edit.text
        new = (
            old if is_same else yaml_edits.set_key(old, "persona", yaml_edits.text_node(edit.text))
        )
    else:
        wanted, node = _entry(edit)
        new = yaml_edits.set_entry(old, edit.part, edit.name, node)
    written = _encoded(new.replace("\n", "\r\n") if "\r\n" in raw else new, like=data)
    after = profile_of(home, bot, lineage.tree_of(parse_tree(written, str(path)), path))
    _check_reach(before, after, edit, wanted)
    if new != old:
        _check_entry(before, conversation, edit, wanted)
        _check_heirs(lineage, bot, edit)
    return RevisedFile(path, written, _diff(home, path, old, new))


def _encoded(text: str, like: bytes) -> bytes:
    return text.encode("utf-8-sig" if like.startswith(BOM_UTF8) else json.detect_encoding(like))


def _entry(edit: Edit) -> tuple[Rule | Schedule | None, yaml.Node | None]:
    if not edit.name:
        raise Refusal("invalid", "give the `name` of the one rule or schedule to change")
    if not edit.text:
        return None, None
    # The bounded parser goes first, since the other has no limit on depth or aliases.
    tree = parse_tree(edit.text.encode(), "text")
    if not isinstance(tree.value, dict):
        raise Refusal("invalid", "`text` must be one entry, as a YAML mapping")
    tree.value["name"] = Node("text", 1, edit.name)
    node = yaml_edits.compose(edit.text)
    assert node
    name = yaml.ScalarNode("", "name"), yaml.ScalarNode("", edit.name)
    node.value = [name, *(pair for pair in node.value if pair[0].value != "name")]
    if edit.part == "policy":
        return decode_settings(tree, Rule), node
    return decode_settings(tree, Schedule), node


def _check_reach(before: Profile, after: Profile, edit: Edit, wanted: object) -> None:
    """Compares the profiles as the Host would load them, so no trick of YAML reaches further."""
    old, new = getattr(before, edit.part), getattr(after, edit.part)
    if edit.part == "persona":
        is_exact = new.strip() == edit.text
    else:
        others = [[it for it in entries if it.name != edit.name] for entries in (old, new)]
        named = [it for it in new if it.name == edit.name]
        is_exact = others[0] == others[1] and named == ([wanted] if wanted else [])
    if not is_exact or replace(after, **{edit.part: old}) != before:
        raise Refusal(
            "forbidden",
            "that setting is inherited, or shared with another by a YAML alias, so it cannot be"
            " changed alone; ask the owner to edit it",
        )


def _check_entry(
    before: Profile, conversation: str, edit: Edit, wanted: Rule | Schedule | None
) -> None:
    """A rule or a schedule may not open a way that the bot's permissions keep shut."""
    entries = before.policy if edit.part == "policy" else before.schedules
    old = next((it for it in entries if it.name == edit.name), None)
    if any(isinstance(it, Rule) and it.route_outsiders for it in (old, wanted)):
        raise Refusal("forbidden", "only the owner writes a rule that has `route_outsiders`")
    if isinstance(wanted, Rule) and wanted.route:
        raise Refusal("forbidden", "only the owner writes a rule that has `route`")
    if not isinstance(wanted, Schedule):
        return
    kept = old.conversation if isinstance(old, Schedule) else DM
    if wanted.conversation not in (kept, conversation, *before.send_to):
        raise Refusal("forbidden", f"you may not write to {wanted.conversation} (`send_to`)")
    least = before.limits.schedule_seconds
    timing = wanted.timing(before.timezone)
    is_kept = isinstance(old, Schedule) and old.timing(before.timezone) == timing
    if not is_kept and timing.shortest_gap_seconds(0) < least:
        message = f"a schedule may repeat at most every {least:g} seconds"
        raise Refusal("forbidden", f"{message} (`limits.schedule_seconds`)")


def _check_heirs(lineage: Inheritance, bot: str, edit: Edit) -> None:
    """Another bot that extends this one, or is a link to its file, would change with it."""
    path = lineage.bots[bot]
    for other, file in lineage.bots.items():
        if other == bot:
            continue
        # A bot's schedules are not inherited.
        if file.samefile(path) or (edit.part != "schedules" and path in lineage.ancestors(file)):
            message = f"the bot {other} takes its settings from yours; ask the owner to edit them"
            raise Refusal("forbidden", message)
