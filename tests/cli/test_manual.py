"""The manual is held to the code: its links, its commands and its settings."""

import re
from pathlib import Path

import pytest
from msgspec import inspect

from wakeful.cli.command_table import COMMANDS
from wakeful.cli.main import find, run
from wakeful.core.flows.settings import Flow
from wakeful.core.settings.host import Settings
from wakeful.core.settings.profile import Profile

ROOT = Path(__file__).parents[2]
DOCS = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [ROOT / "README.md", *DOCS, *ROOT.glob("examples/*/README.md")]
FENCED = re.compile(r"```.*?```", re.DOTALL)


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    heads = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", head.lower()).replace(" ", "-") for head in heads}


def test_every_relative_link_leads_somewhere():
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [it.name for it in DOCS if f"({it.relative_to(ROOT)})" not in readme] == []


def keys_in(kind):
    if isinstance(kind, inspect.StructType):
        for field in kind.fields:
            yield field.encode_name
            yield from keys_in(field.type)
    for part in ("type", "item_type", "value_type"):
        if hasattr(kind, part):
            yield from keys_in(getattr(kind, part))
    for choice in getattr(kind, "types", ()):
        yield from keys_in(choice)


def test_every_setting_is_in_the_manual():
    keys = {key for it in (Settings, Profile, Flow) for key in keys_in(inspect.type_info(it))}
    assert {"max_pending", "open_chats", "guard"} <= keys
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    assert [key for key in keys if not re.search(rf"[`.]{key}[`.]|\b{key}:", manual)] == []


def test_every_command_and_option_that_the_manual_shows_exists(capsys):
    text = "".join(page.read_text() for page in PAGES)
    shown = set(re.findall(r"(?:^ *|\$ |`|\| |\()wakeful ([a-z][^`#|\n)]*)", text, re.MULTILINE))
    assert len(shown) > 50
    for line in shown:
        words = line.split()
        assert words[0] in COMMANDS, line
        verb = words[1:2] if isinstance(find(words[0]), dict) else []
        with pytest.raises(SystemExit, match=r"^0$"):
            run([words[0], *(it for it in verb if it != "…"), "--help"])
        help = capsys.readouterr().out
        assert [it for it in re.findall(r"--[a-z-]+", line) if it not in help] == [], line


ARCHITECTURE = ROOT / "docs" / "architecture.md"


def test_every_path_in_the_architecture_exists():
    paths = re.findall(r"`([a-z_]+/[\w/]*(?:\.py)?)`", ARCHITECTURE.read_text())
    assert len(paths) > 100
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize(
    ("page", "heading"), [("behaviour.md", "Behaviour"), ("tickets.md", "Tickets")]
)
def test_the_architecture_names_a_file_for_every_rule(page, heading):
    rules = re.findall(r"^(\d+)\. ", (ROOT / "docs" / page).read_text(), re.MULTILINE)
    table = ARCHITECTURE.read_text().partition(f"\n### {heading}\n")[2].partition("\n#")[0]
    assert len(rules) >= 10
    assert rules == [str(number + 1) for number in range(len(rules))]
    assert re.findall(r"^\| (\d+) \|.*\.py`", table, re.MULTILINE) == rules
