"""Runs short jobs on a real model, each through `wakeful serve` in a home of its own."""

import sys
import tempfile
import time
from argparse import ArgumentParser
from contextlib import ExitStack
from pathlib import Path

from msgspec import to_builtins
from msgspec.structs import replace

from wakeful.cli.commands.init import chosen_model
from wakeful.config.home import load_home
from wakeful.config.problems import advice
from wakeful.core.budgets.prices import ListedPrices
from wakeful.core.errors import Mistake
from wakeful.inspector.usage import Spent, spending
from wakeful.store.journal import Store, journal_folder

from .jobs import JOBS
from .trial import NoModel, TaskFailed, TaskTrial, write_home

ROW = "{:<10} {:<6} {:>5} {:>8} {:>8} {:>7} {:>8} {:>7}  {}"
SHOWN_CHARACTERS = 400


def parser():
    it = ArgumentParser(prog="make eval ARGS=", description=__doc__)
    it.add_argument("jobs", nargs="*", metavar="JOB", help=f"default: all of {', '.join(JOBS)}")
    it.add_argument("--home", type=Path, help="take the model and the prompts from this home")
    it.add_argument("--name", default="default", help="which of that home's `models`")
    for option in ("provider", "model", "base-url", "api-key-env", "context-tokens"):
        it.add_argument(f"--{option}", help="as for `wakeful init`")
    it.add_argument("--seconds", type=float, default=900, help="for each job (default: 900)")
    it.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the jobs' homes there")
    it.add_argument("--verbose", action="store_true", help="show the steps of passed jobs too")
    return it


def model_of(arguments):
    is_described = arguments.provider or arguments.model or arguments.base_url
    if bool(arguments.home) == bool(is_described):
        raise Mistake("name one model: either --home ~/.wakeful, or --base-url URL --model NAME")
    if is_described:
        return chosen_model(arguments)
    models = load_home(arguments.home.expanduser()).settings.models
    if arguments.name not in models:
        raise Mistake(f"that home has no model {arguments.name}; {advice(arguments.name, models)}")
    model = models[arguments.name]
    # The job's own Host looks listed prices up again.
    return replace(model, prices=None) if isinstance(model.prices, ListedPrices) else model


def run(job, trial):
    """Gives what went wrong, if anything did, and the steps that the bot took."""
    trial.start()
    try:
        job(trial)
    except TaskFailed as failed:
        return str(failed), trial.transcript()
    return "", trial.transcript()


def print_row(name, result, spent, seconds, why=""):
    counts = spent.calls, spent.input_tokens, spent.cached_tokens, spent.output_tokens
    money = f"{spent.money:.4f}" if spent.priced_calls else "-"
    row = ROW.format(name, result, *(f"{it:,}" for it in counts), money, f"{seconds:.0f}", why)
    print(row.rstrip(), flush=True)


def print_steps(entries):
    for entry in entries:
        calls = (f"{call['name']}({call['arguments']})" for call in entry["calls"])
        text = " ".join(" ".join([entry["text"], *calls]).split())[:SHOWN_CHARACTERS]
        print(f"    {entry['turn_id'] or '':<12} {entry['role']:<9} {text!r}", flush=True)


def evaluate(arguments, folder):
    for name in arguments.jobs:
        if name not in JOBS:
            raise Mistake(f"there is no job {name}; {advice(name, JOBS)}")
    model, names = to_builtins(model_of(arguments)), list(dict.fromkeys(arguments.jobs or JOBS))
    prompts = arguments.home and arguments.home.expanduser() / "prompts"
    heads = "job", "result", "calls", "input", "cached", "output", "money", "seconds", ""
    print(ROW.format(*heads).rstrip(), flush=True)
    passed, total, began = 0, Spent(), time.monotonic()
    for name in names:
        write_home(folder / name, model, prompts)
        started, trial = time.monotonic(), TaskTrial(folder / name, arguments.seconds)
        try:
            why, steps = run(JOBS[name], trial)
        finally:
            trial.kill()
        with Store(journal_folder(trial.home)) as store:
            spent = spending(store, ()).total
        print_row(name, "FAIL" if why else "pass", spent, time.monotonic() - started, why)
        if why or arguments.verbose:
            print_steps(steps)
        passed += not why
        for field in Spent.__struct_fields__:
            if (figure := getattr(spent, field)) is not None:
                setattr(total, field, getattr(total, field) + figure)
    print_row("total", f"{passed}/{len(names)}", total, time.monotonic() - began)
    return passed == len(names)


def main(words=None):
    """Gives 0 if every job passed, 1 if one failed, and 2 if the jobs could not be run."""
    arguments = parser().parse_intermixed_args(words)
    with ExitStack() as stack:
        folder = arguments.keep or stack.enter_context(tempfile.TemporaryDirectory())
        try:
            return 0 if evaluate(arguments, Path(folder).absolute()) else 1
        except (Mistake, NoModel, FileExistsError) as error:
            print(error, file=sys.stderr)
            return 2


if __name__ == "__main__":
    sys.exit(main())
