"""`wakeful COMMAND`: finds the command, imports it alone, and runs it."""

import os
import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path
from typing import NoReturn

from .. import __version__
from ..core.errors import Mistake
from .command import Command, Group
from .command_table import COMMANDS
from .output import note

ABOUT = "AI bots that work for months unattended. New here? Try `wakeful demo`."
HOME_HELP = "the home (default: WAKEFUL_HOME, else ~/.wakeful)"


def main() -> int:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (Mistake, OSError) as mistake:
        note(f"wakeful: {mistake}")
        return 1
    except KeyboardInterrupt:
        return 130


def run(words: list[str]) -> int:
    name, words = _take_name(words)
    if name not in COMMANDS:
        _offer("wakeful", ABOUT, {it: summary for it, (_, summary) in COMMANDS.items()}, name)
    found, prog, summary = find(name), f"wakeful {name}", COMMANDS[name][1]
    if not isinstance(found, Command):
        name, words = _take_name(words)
        if name not in found:
            lines = {it: (found[it].run.__doc__ or "").partition("\n")[0] for it in found}
            _offer(prog, summary, lines, name)
        found, prog = found[name], f"{prog} {name}"
    arguments = _parse(found, prog, summary, words)
    home = arguments.home or os.environ.get("WAKEFUL_HOME") or "~/.wakeful"
    arguments.home = Path(os.path.expanduser(home)).absolute()
    return found.run(arguments) or 0


def find(name: str) -> Command | Group:
    module, _, attribute = COMMANDS[name][0].partition(":")
    found: Command | Group = getattr(import_module(f".{module}", __package__), attribute)
    return found


def _take_name(words: list[str]) -> tuple[str, list[str]]:
    """Split the command's name from the other words. `--home` may come before the name."""
    first = "".join(words[:1])
    place = 2 if first == "--home" else 1 if first.startswith("--home=") else 0
    return "".join(words[place : place + 1]), words[:place] + words[place + 1 :]


def _offer(prog: str, about: str, summaries: dict[str, str], given: str) -> NoReturn:
    """List the commands, or say that `given` is none of them."""
    width = max(map(len, summaries)) + 2
    lines = [f"  {name.ljust(width)}{summary}" for name, summary in summaries.items()]
    parser = ArgumentParser(
        prog,
        usage="%(prog)s [--home DIR] COMMAND ...",
        description="\n".join([about, "", "commands:", *lines]),
        epilog="`%(prog)s COMMAND --help` explains one.",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"wakeful {__version__}")
    parser.add_argument("--home", metavar="DIR", help=HOME_HELP)
    if given in ("", "help"):
        parser.print_help()
        parser.exit()
    parser.parse_known_args([given])
    from difflib import get_close_matches

    nearest = "".join(f" Did you mean `{it}`?" for it in get_close_matches(given, summaries, 1))
    parser.error(f"there is no command {given!r}.{nearest} `{prog} --help` lists them.")


def _parse(command: Command, prog: str, summary: str, words: list[str]) -> Namespace:
    parser = ArgumentParser(prog, description=command.run.__doc__ or summary, allow_abbrev=False)
    for add in command.arguments:
        add(parser)
    parser.add_argument("--home", metavar="DIR", help=HOME_HELP)
    arguments, extra = parser.parse_known_args(words)
    # Plain parsing gives up on an optional word that follows an option: `send ada --wait hi`.
    return parser.parse_intermixed_args(words) if extra else arguments
