"""`wakeful journal whatif`."""

from argparse import Namespace
from pathlib import Path

from msgspec import to_builtins

from ...store.journal import Store, journal_folder
from ..command import BOT, JSON, argument, command, only_bot
from ..output import print_json, print_table
from ..progress import progress
from ..times import SINCE, span


@command(
    BOT,
    argument("--profile", metavar="FILE", type=Path, help="default: the bot's own, as it is now"),
    SINCE,
    JSON,
)
def whatif(arguments: Namespace) -> None:
    """Run a bot's recorded Sources through another profile, with no model."""
    # The import is here so that the other `journal` commands start without loading YAML.
    from ...config.home import load_home
    from ...inspector.whatif.comparison import whatif as compare
    from .profile_file import profile_in

    home = load_home(arguments.home)
    bot = arguments.bot or only_bot(home.profiles)
    profile = profile_in(home, bot, arguments.profile)
    with Store(journal_folder(home.path)) as store, progress("Deciding again") as report:
        result = compare(
            store, home, bot=bot, profile=profile, since=arguments.since, progress=report
        )
    if arguments.json:
        print_json(to_builtins(result))
        return
    sides = {"recorded": result.recorded, "with profile": result.with_profile}
    rows = [
        ("Turns", *(f"{it.turns:,}" for it in sides.values())),
        ("Tokens", f"{result.recorded.tokens:,}", f"about {result.with_profile.tokens:,}"),
        ("Longest wait", *(span(it.longest_wait_seconds) for it in sides.values())),
        ("Sources never shown", *(f"{it.never_shown:,}" for it in sides.values())),
    ]
    print_table(("", *sides), rows, "")
    print()
    rules = [
        (side, name, f"{it.sources:,}", f"{it.turns:,}", span(it.longest_wait_seconds))
        for side, figures in sides.items()
        for name, it in figures.rules.items()
    ]
    print_table(("", "rule", "sources", "turns woken", "longest wait"), rules, "No Sources.")
    print("\nIt cannot know:", *(f"- {note}" for note in result.cannot_know), sep="\n")
