"""`wakeful usage`."""

from argparse import ArgumentTypeError, Namespace
from datetime import UTC
from typing import get_args

from msgspec import to_builtins

from ...inspector.usage import By, Spent, spending, with_bot
from ...store.journal import Store, journal_folder
from ..command import ANY_BOT, JSON, argument, command
from ..journal.bot_option import chosen_bot
from ..output import print_json, print_table
from ..progress import progress
from ..times import parse_time


def groupings(text: str) -> list[str]:
    names = [name.strip().lower() for name in text.split(",")]
    if not set(names) <= set(get_args(By)):
        raise ArgumentTypeError(f"choose from {', '.join(get_args(By))}, with commas between")
    return names


@command(
    argument(
        "--by",
        type=groupings,
        action="extend",
        help=f"any of {', '.join(get_args(By))}, with commas between (default: bot)",
    ),
    argument(
        "--since",
        metavar="TIME",
        type=lambda text: parse_time(text, UTC),
        default=0,
        help="a date or a time, in UTC as a budget's days are, or an age (7d)",
    ),
    ANY_BOT,
    JSON,
)
def usage(arguments: Namespace) -> None:
    """Show tokens and money, from the journal. It needs no Host."""
    by = arguments.by or ["bot"]
    with Store(journal_folder(arguments.home)) as store, progress("Reading") as report:
        spent = spending(
            store, by, since=arguments.since, bot=chosen_bot(arguments, store), progress=report
        )
    if arguments.json:
        print_json(to_builtins(spent))
        return
    heads = [name for name in get_args(By) if name in with_bot(by)]
    rows = [[*(_label(it, name) for name in heads), *_figures(it)] for it in spent.items]
    if len(rows) > 1:
        rows.append(["total", *[""] * (len(heads) - 1), *_figures(spent.total)])
    heads += ["calls", "input", "cached", "output", "money"]
    print_table(heads, rows, "No model call is recorded for that.")
    if spent.total.priced_calls and (unpriced := spent.total.calls - spent.total.priced_calls):
        print(f"\nMoney leaves out {unpriced:,} calls with no price.")


def _label(spent: Spent, name: str) -> object:
    if name != "assignment":
        return getattr(spent, name)
    return f"{spent.assignment_id} {(spent.title or '')[:40]}" if spent.assignment_id else "(none)"


def _figures(spent: Spent) -> list[str]:
    counts = spent.calls, spent.input_tokens, spent.cached_tokens, spent.output_tokens
    return [*(f"{it:,}" for it in counts), f"{spent.money:,.4f}" if spent.priced_calls else "-"]
