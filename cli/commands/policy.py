"""`wakeful policy test`."""

import time
from argparse import Namespace
from pathlib import Path
from typing import get_args

from msgspec import to_builtins

from ...config.home import load_home
from ...core.errors import Mistake
from ...core.kernel.vocabulary import Kind
from ...core.settings.home import Home
from ...core.sources.tables import SOURCES
from ...inspector.policy_trial import Described, PolicyTrial, recorded_trial, trial
from ...store.journal import Store, journal_folder
from ..command import JSON, Argument, Group, argument, command, only_bot
from ..journal.profile_file import profile_in
from ..output import print_json, print_table, safe
from ..times import FORMS, parse_time


def _switch(name: str, sets: str, to: bool, help: str) -> Argument:
    return argument(name, dest=sets, action="store_const", const=to, help=help)


@command(
    argument("subject", metavar="BOT|SOURCE", nargs="?", help="a bot, or a recorded Source's id"),
    argument("--kind", choices=get_args(Kind), help="default: event"),
    argument("--topic", help="an event's topic, or a schedule's name"),
    argument("--sender", help="default: owner"),
    argument("--conversation", help="default: dm"),
    argument("--status", help="a Report's or a Notice's"),
    argument("--text", help="if it is JSON, it is the payload"),
    _switch("--unaddressed", "addressed", False, "group talk that does not address the bot"),
    _switch("--expects-reply", "expects_reply", True, "a Report that asks a question"),
    _switch("--outsider", "outsider", True, "from an untrusted webhook or sender"),
    argument("--at", metavar="TIME", type=parse_time, help=f"{FORMS}; default: now"),
    argument("--profile", metavar="FILE", type=Path, help="try this in place of the bot's"),
    JSON,
)
def test(arguments: Namespace) -> None:
    """Say which rule takes a Source, and why each earlier one does not. It needs no Host."""
    home = load_home(arguments.home)
    bot = arguments.subject or only_bot(home.profiles)
    options = {name: getattr(arguments, name) for name in Described.__struct_fields__}
    given = {name: value for name, value in options.items() if value is not None}
    if bot not in home.profiles and bot.startswith(f"{SOURCES.prefix}_"):
        if given or arguments.at is not None:
            raise Mistake("a recorded Source describes itself; to describe one, name a bot")
        tried = of_recorded(home, arguments.subject, arguments.profile)
    else:
        at = time.time() if arguments.at is None else arguments.at
        rules = profile_in(home, bot, arguments.profile).policy
        tried = trial(rules, Described(**given).arrival(bot, at))
    if arguments.json:
        print_json(to_builtins(tried))
    else:
        show(tried)


def of_recorded(home: Home, id: str, file: Path | None) -> PolicyTrial:
    with Store(journal_folder(home.path)) as store:
        source = store.find(SOURCES, id)
        rules = profile_in(home, source.origin.bot, file).policy
        return recorded_trial(store, rules, store.record(source.id))


def show(tried: PolicyTrial) -> None:
    print(safe(f"{tried.rule} takes it: {tried.wake}, in {tried.conversation}."))
    for effect in tried.effects:
        print(safe(effect))
    if tried.recorded_rule not in (None, tried.rule):
        print(f"When it came, {tried.recorded_rule} took it, and that stands.")
    if tried.passed:
        print()
        print_table(("earlier rule", "why not"), [(it.rule, it.why) for it in tried.passed], "")


POLICY: Group = {"test": test}
