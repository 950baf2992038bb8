"""What no single setting can tell. To add a check, write a function and list it in CHECKS."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import get_args

from ..core.conversations.settings import BOT_PREFIX
from ..core.kernel.vocabulary import Role
from ..core.schedules.timing import check_zone
from ..core.settings import allow_rules
from ..core.settings.home import Home
from ..core.settings.profile import Profile
from .known_prices import why_unpriced
from .paths import absolute, paths_in
from .problems import Keys, advice

Findings = Iterator[tuple[Keys, str]]
HOSTS_OWN = ("data", "bots", "profiles", "prompts", "flows", "memory")


def models_used(profile: Profile) -> dict[tuple[Keys, str], None]:
    """Each model's name with the key that chose it, for every role and fallback."""
    return {
        (("models", role) if role in profile.models else ("model",), name): None
        for role in get_args(Role)
        for name in profile.model_names(role)
    }


def models_exist(home: Home, profile: Profile) -> Findings:
    known = home.settings.models
    for keys, name in models_used(profile):
        if name not in known:
            fix = advice(name, known) if known else "add it"
            yield keys, f"`models` in wakeful.yaml has no `{name}`; {fix}"


def agents_have_fitting_roles(home: Home, profile: Profile) -> Findings:
    for role in get_args(Role):
        names = profile.model_names(role)
        keys = ("models", role) if role in profile.models else ("model",)
        for name in names:
            if not (model := home.settings.models.get(name)) or not model.agent:
                continue
            if role not in ("coder", "worker") or role not in profile.models:
                yield keys, f"`{name}` is an agent; name it only as `coder` or `worker` in `models`"
                return
            if len(names) > 1:
                yield keys, f"`{name}` is an agent, which neither has a fallback nor is one"


def money_has_prices(home: Home, profile: Profile) -> Findings:
    if profile.budget.money_per_day is not None:
        yield from _unpriced(home, [profile])


def hosts_money_has_prices(home: Home) -> Findings:
    """Check that models have prices if the Host caps money. This needs the loaded profiles."""
    if home.settings.budget.money_per_day is not None:
        yield from _unpriced(home, home.profiles.values())


def _unpriced(home: Home, profiles: Iterable[Profile]) -> Findings:
    for name in dict.fromkeys(name for it in profiles for _, name in models_used(it)):
        if (model := home.settings.models.get(name)) and not model.prices:
            yield ("budget", "money_per_day"), why_unpriced(home.settings, name)
    voice = home.settings.transcription
    if voice and voice.prices is None and voice.price_per_minute is None:
        cause = "`transcription` in wakeful.yaml has no price; add `price_per_minute` or `prices`"
        yield ("budget", "money_per_day"), cause


def names_are_unique(home: Home, profile: Profile) -> Findings:
    seen = set()
    for index, rule in reversed(list(enumerate(profile.policy))):
        if rule.name in seen:
            cause = f"another rule, here or inherited, is named `{rule.name}`; rename one"
            yield ("policy", index, "name"), cause
        seen.add(rule.name)


def schedules_are_sound(home: Home, profile: Profile) -> Findings:
    try:
        check_zone(profile.timezone)
    except ValueError as error:
        yield ("timezone",), str(error)
    seen = set()
    for index, schedule in enumerate(profile.schedules):
        if schedule.name in seen:
            cause = f"another schedule is named `{schedule.name}`; rename one"
            yield ("schedules", index, "name"), cause
        seen.add(schedule.name)


def watches_are_sound(home: Home, profile: Profile) -> Findings:
    seen = set()
    for index, watch in enumerate(profile.watches):
        if watch.name in seen:
            yield ("watches", index, "name"), f"another watch is named `{watch.name}`; rename one"
        seen.add(watch.name)


def addressees_exist(home: Home, profile: Profile) -> Findings:
    for index, to in enumerate(profile.send_to):
        name = to.removeprefix(BOT_PREFIX)
        if name != to and name not in home.profiles:
            yield ("send_to", index), f"there is no bot `{name}`; {advice(name, home.profiles)}"
        elif name == to and name in home.profiles:
            yield ("send_to", index), f"`{name}` is a bot; write `{BOT_PREFIX}{name}`"


def flows_exist(home: Home, profile: Profile) -> Findings:
    for index, name in enumerate(profile.tickets.flows):
        if name not in home.flows:
            cause = f"no Flow is named `{name}`; {advice(name, home.flows)}"
            yield ("tickets", "flows", index), cause


def paths_are_safe(home: Home, profile: Profile) -> Findings:
    for keys, path in paths_in(profile):
        if re.match(r"[$~]|%\w+%|[A-Za-z]:\\", os.path.expanduser(path)):
            yield keys, "cannot be expanded; write it from `/`, from `~/` or from the home"
        elif keys[0] != "skills" and is_the_hosts(home.path, absolute(home.path, path)):
            cause = "would show the Host's own files to the bot's tools; choose a folder that is"
            yield keys, f"{cause} not the home, nor in its {'/, '.join(HOSTS_OWN)}/"


def shells_can_work(home: Home, profile: Profile) -> Findings:
    for index, rule in enumerate(profile.allow_commands):
        try:
            allow_rules.check([rule])
        except ValueError as error:
            yield ("allow_commands", index), str(error)
    for name in profile.shells:
        # Providers refuse a dot in a tool's name, and `__` marks an MCP server's tools.
        if name == "shell" or "." in name or "__" in name:
            yield ("shells", name), "names a tool: it cannot be `shell` or hold `.` or `__`"


def is_the_hosts(home: Path, path: str) -> bool:
    real = os.path.realpath(path)
    inside = (os.path.realpath(os.path.join(home, folder)) + os.sep for folder in HOSTS_OWN)
    return real == os.path.realpath(home) or (real + os.sep).startswith(tuple(inside))


# Each check sees the profile before its paths are made absolute, and a home with blank profiles.
CHECKS = (
    flows_exist,
    models_exist,
    agents_have_fitting_roles,
    money_has_prices,
    names_are_unique,
    schedules_are_sound,
    watches_are_sound,
    addressees_exist,
    paths_are_safe,
    shells_can_work,
)
