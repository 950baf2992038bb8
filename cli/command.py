"""How a command is declared. argparse keeps start-up close to a bare interpreter's."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ..core.errors import Mistake

Argument = Callable[[ArgumentParser], object]
Run = Callable[[Namespace], int | None]


class Command(NamedTuple):
    """`run` gets the parsed arguments, `home` among them. Its docstring is the command's help."""

    run: Run
    arguments: tuple[Argument, ...]


Group = dict[str, Command]


def argument(*names: str, **options: Any) -> Argument:
    return lambda parser: parser.add_argument(*names, **options)


def flag(name: str, help: str) -> Argument:
    return argument(name, action="store_true", help=help)


def command(*arguments: Argument) -> Callable[[Run], Command]:
    return lambda run: Command(run, arguments)


def positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**31:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 to {2**31 - 1}")
    return int(text)


def only_bot(bots: Iterable[str]) -> str:
    """The bot that is meant when none is named."""
    names = list(bots)
    if not names:
        raise Mistake("the home has no bot; write bots/NAME.yaml, then run `wakeful reload`")
    if len(names) > 1:
        more = ", …" if names[10:] else ""
        raise Mistake(f"say which bot: {', '.join(names[:10])}{more}")
    return names[0]


JSON = flag("--json", "print JSON, for scripts")
BOT = argument("bot", metavar="BOT", nargs="?", help="may be left out if the home has one bot")
ANY_BOT = argument("bot", metavar="BOT", nargs="?", help="default: every bot")
