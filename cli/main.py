"""`wakeful COMMAND`: finds the command, imports it alone, and runs it."""

import os
import sys
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

from .. import __version__
from ..core.errors import Mistake
from .command import Command, Group
from .commands import COMMANDS


def main() -> int:
    try:
        return run(sys.argv[1:])
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (Mistake, OSError) as mistake:
        print(f"wakeful: {mistake}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def run(words: list[str]) -> int:
    parser = ArgumentParser(prog="wakeful", description="AI bots that work for months unattended.")
    parser.add_argument("--version", action="version", version=f"wakeful {__version__}")
    parser.add_argument("--home", metavar="DIR", dest="shared_home", help=HOME_HELP)
    commands = parser.add_subparsers(metavar="COMMAND")
    wanted = name_in(words)
    for name, (place, summary) in COMMANDS.items():
        if name == wanted:
            module, _, attribute = place.partition(":")
            found = getattr(import_module(f".{module}", __package__), attribute)
            declare(commands.add_parser(name, description=summary), found)
        elif wanted not in COMMANDS or words[0] != wanted:
            commands.add_parser(name, help=summary)
    arguments = parser.parse_args(words)
    if "run" not in arguments:
        parser.print_help()
        return 0
    home = arguments.home or arguments.shared_home or os.environ.get("WAKEFUL_HOME")
    arguments.home = Path(home or "~/.wakeful").expanduser().absolute()
    return arguments.run(arguments) or 0


HOME_HELP = "the home (default: WAKEFUL_HOME, else ~/.wakeful)"


def name_in(words: list[str]) -> str | None:
    rest = words[2:] if words[:1] == ["--home"] else words
    return next((word for word in rest if not word.startswith("-")), None)


def declare(parser: ArgumentParser, found: Command | Group) -> None:
    if isinstance(found, Command):
        for add in found.arguments:
            add(parser)
        parser.add_argument("--home", metavar="DIR", help=HOME_HELP)
        parser.description = found.run.__doc__ or parser.description
        parser.set_defaults(run=found.run)
        return
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    for name, member in found.items():
        summary = (member.run.__doc__ or "").partition("\n")[0]
        declare(actions.add_parser(name, help=summary), member)
