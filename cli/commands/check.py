"""`wakeful check`."""

import os
from argparse import Namespace
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import msgspec
from msgspec import Struct

from ...config import ping
from ...config.checks import models_used
from ...config.problems import Invalid, Problem
from ...config.secret_variables import variables_in
from ...core.agents.settings import NO_SDK
from ...core.budgets.prices import Prices, plain
from ...core.errors import Mistake, how_to_install, not_set
from ...core.settings.home import Home
from ...core.settings.profile import Profile
from ...gateway.channels import registry
from ...gateway.loading import load
from ...gateway.webhooks import signatures
from ...inspector import unreachable_rules
from ...models.connect import missing_key
from ...tools import plugins
from ...tools.builtin import shell
from ...tools.sandbox import runner as sandbox
from ...tools.skills import tools as skills
from ..command import JSON, argument, command, flag, positive
from ..environment_file import load_environment
from ..output import print_json, safe
from .check_live import Tried, try_all

LIVE_SECONDS = 60
PROBLEMS = (
    skills.problems,
    plugins.problems,
    shell.problems,
    signatures.problems,
    registry.problems,
    ping.problems,
    unreachable_rules.problems,
)


class CheckedBot(Struct):
    name: str
    models: list[str]
    workspace: str
    sandboxed: bool
    unset_variables: list[str]


class CheckedModel(Struct):
    name: str
    provider: str
    model: str
    missing_key: str | None
    prices: Prices | None


class Checked(Struct):
    ok: bool
    errors: list[Problem] = []
    bots: list[CheckedBot] = []
    models: list[CheckedModel] = []
    sandbox_trouble: str | None = None
    warnings: list[str] = []
    live: list[Tried] = []


@command(
    flag("--live", "also try each model (a few small paid calls), channel and MCP server"),
    argument(
        "--timeout",
        type=positive,
        default=LIVE_SECONDS,
        metavar="SECONDS",
        help=f"how long --live waits (default: {LIVE_SECONDS})",
    ),
    JSON,
)
def check(arguments: Namespace) -> int:
    """Validate the home, list its bots and models, and try its keys and sandbox.

    Without --live, only an error in the files makes it fail: keys and the sandbox may differ
    where the Host runs.
    """
    load_environment(arguments.home)
    if not arguments.json:
        home = load(arguments.home)
        show(home.path, checked(home))
        return show_live(home, arguments.timeout) if arguments.live else 0
    try:
        home = load(arguments.home)
        result = checked(home)
        if arguments.live:
            result.live = try_all(home, arguments.timeout)
            result.ok = not any(tried.trouble for tried in result.live)
    except Invalid as invalid:
        result = Checked(False, invalid.problems)
    except Mistake as mistake:
        result = Checked(False, [Problem(str(arguments.home / "wakeful.yaml"), 1, str(mistake))])
    print_json(msgspec.to_builtins(result))
    return 0 if result.ok else 1


def checked(home: Home) -> Checked:
    bots = [checked_bot(name, profile) for name, profile in home.profiles.items()]
    models = [
        CheckedModel(
            name=name,
            provider=model.provider,
            model=model.model,
            missing_key=missing_key(model),
            prices=plain(model.prices),
        )
        for name, model in home.settings.models.items()
    ]
    trouble = sandbox.trouble() if any(bot.sandboxed for bot in bots) else None
    warnings = [line for problems in (*PROBLEMS, unmet_needs) for line in problems(home)]
    return Checked(
        ok=True, errors=[], bots=bots, models=models, sandbox_trouble=trouble, warnings=warnings
    )


def unmet_needs(home: Home) -> Iterator[str]:
    """List what the journal and outside agents need that is not here."""
    if journal := home.settings.journal:
        if not find_spec("psycopg"):
            yield f"A journal in PostgreSQL needs an extra: {how_to_install('postgres')}."
        if not os.environ.get(journal.postgres_env, "").strip():
            yield f"The journal: {not_set(journal.postgres_env)}."
    for name, model in home.settings.models.items():
        if model.agent and not find_spec("acp"):
            yield f"Model {name}: {NO_SDK}."


def checked_bot(name: str, profile: Profile) -> CheckedBot:
    models = list(dict.fromkeys(model for _, model in models_used(profile)))
    unset = sorted({each for each in variables_in(profile) if not os.environ.get(each)})
    return CheckedBot(
        name=name,
        models=models,
        workspace=profile.workspace,
        sandboxed=profile.sandbox != "none",
        unset_variables=unset,
    )


def show(home: Path, result: Checked) -> None:
    print(f"The files in {home} are valid.")
    todo = []
    for model in result.models:
        print(
            f"  model {model.name}: {model.model} ({model.provider}); {price_words(model.prices)}"
        )
        if model.missing_key:
            todo.append(f"Model {model.name}: {model.missing_key}")
    for bot in result.bots:
        confined = "sandboxed" if bot.sandboxed else "no sandbox"
        print(f"  bot {bot.name}: model {', '.join(bot.models)}; {bot.workspace} ({confined})")
        for name in bot.unset_variables:
            if any(f" {name} " in line for line in result.warnings):
                continue
            todo.append(f"Bot {bot.name}: {not_set(name)}.")
    if not result.bots:
        todo.append(f"There are no bots. Add one as {home / 'bots' / 'NAME.yaml'}.")
    if result.sandbox_trouble:
        todo.append(f"The shell tool will refuse to run. {result.sandbox_trouble}")
    elif any(bot.sandboxed for bot in result.bots):
        print("The sandbox works.")
    if todo := todo + result.warnings:
        print("", *map(safe, todo), sep="\n")


def price_words(prices: Prices | None) -> str:
    if prices is None:
        return "no prices"
    currency = f" {prices.currency}" if prices.currency else ""
    return f"{prices.input:g}{currency} in and {prices.output:g} out, for a million tokens"


def show_live(home: Home, seconds: int) -> int:
    print(f"\nTrying each model, channel and MCP server, for up to {seconds} seconds.", flush=True)
    results = try_all(home, seconds)
    for tried in results:
        print(safe(f"  {tried.name}: " + (f"FAILS: {tried.trouble}" if tried.trouble else "works")))
        for note in tried.notes:
            print(safe(f"    {note}"))
    return int(any(tried.trouble for tried in results))
