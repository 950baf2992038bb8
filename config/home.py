"""Loads a home: the Host's settings, every bot's profile, the prompts and the Flows."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from ..core.errors import Mistake
from ..core.settings.home import Home
from ..core.settings.host import Settings
from ..core.settings.profile import Profile
from ..core.settings.section import Name
from .checks import CHECKS, hosts_money_has_prices
from .files import YAML, files_in
from .flow_graph import load_flows
from .inheritance import Inheritance
from .known_prices import with_known_prices
from .paths import with_absolute_paths
from .problems import Invalid, Keys, Problem
from .prompt import load_prompts
from .tree import Node
from .typed import MAX_PROBLEMS, collecting, decode, load, stop_at, value_of


def load_home(path: Path) -> Home:
    """Raises `Invalid`, a `Mistake` that lists every problem with its file and line."""
    path, problems = path.absolute(), list[Problem]()
    settings, settings_tree = None, None
    with collecting(problems):
        written, settings_tree = load(settings_file(path), Settings)
        settings = with_known_prices(written, path)
    prompts, flows = load_prompts(path, problems), load_flows(path, problems)
    home = Home(
        path=path, settings=settings or Settings(), profiles={}, prompts=prompts, flows=flows
    )
    lineage = Inheritance(path, problems)
    home = replace(home, profiles=dict.fromkeys(lineage.bots, Profile()))
    for file in lineage.bases.values():
        with collecting(problems):
            decode(lineage.tree(file), Profile)
    profiles = {}
    for bot, file in lineage.bots.items():
        with collecting(problems):
            value_of(Node(str(file), 1, bot), Name, ("the file's name",))
            tree = lineage.tree(file)
            if settings:
                profiles[bot] = profile_of(home, bot, tree)
            else:
                # Checks against settings that did not load would only mislead.
                decode(tree, Profile)
        stop_at(MAX_PROBLEMS, problems)
    home = replace(home, profiles=profiles)
    if settings_tree:
        problems += [settings_tree.problem_at(*found) for found in hosts_money_has_prices(home)]
    stop_at(1, problems)
    return home


def profile_of(home: Home, bot: str, tree: Node) -> Profile:
    profile = decode(tree, Profile)
    stop_at(1, [tree.problem_at(*found) for check in CHECKS for found in check(home, profile)])
    return with_absolute_paths(home.path, bot, profile)


def settings_file(home: Path) -> Path:
    problems: list[Problem] = []
    found = files_in(home, YAML, problems, only="wakeful")
    stop_at(1, problems)
    if found:
        return found["wakeful"]
    if near := sorted(home.glob("[Ww][Aa][Kk][Ee][Ff][Uu][Ll].[Yy]*")):
        raise Mistake(f"{near[0]} would not be read; rename it to wakeful.yaml")
    raise Mistake(f"{home} has no wakeful.yaml. To write one, run `{command_for(home, 'init')}`.")


def command_for(home: Path, words: str) -> str:
    """A command as a person must type it to reach this home."""
    usual = Path(os.environ.get("WAKEFUL_HOME") or "~/.wakeful").expanduser().absolute()
    return f"wakeful {words}" + ("" if home == usual else f" --home {shlex.quote(str(home))}")


def invalid_profiles(home: Home, findings: Iterable[tuple[str, Keys, str]]) -> Invalid:
    """Build the error for checks made after loading, with the file and line of each (bot, key path,
    cause).

    The files are read again, so a loaded home keeps no YAML in memory.
    """
    problems: list[Problem] = []
    lineage = Inheritance(home.path, problems)
    for bot, keys, cause in findings:
        with collecting(problems):
            file = lineage.bots.get(bot, home.path / "bots" / f"{bot}.yaml")
            problems.append(lineage.tree(file).problem_at(keys, cause))
    return Invalid(*problems)
