"""Allow rules: which commands are one program with literal arguments, and which a rule covers."""

import re
import shlex
from collections.abc import Iterable

# Only what every shell takes literally. `~` and `#` are literal in the middle of a word alone.
_PIECE = r"""(?:[\w@%+=:,./^-]|(?<=\w)[~#]|'[^'\0]*+'|"[^"$`\\\0]*+")"""
_PLAIN = re.compile(rf"[ \t]*+(?:{_PIECE}++[ \t]*+)++")
_ASSIGNMENT = re.compile(r"\w+\+?=")
_ANY_ARGUMENTS = " *"
# Linux passes a program no longer argument, and a command is one argument of the shell.
MAX_COMMAND_BYTES = (128 << 10) - 1


def plain_argv(command: str) -> list[str] | None:
    """The command's words, or None if a shell would do more than split it and drop its quotes."""
    command = command.rstrip("\n")
    if len(command) > MAX_COMMAND_BYTES or not _PLAIN.fullmatch(command):
        return None
    argv = shlex.split(command)
    return argv if argv[0] and not _ASSIGNMENT.match(argv[0]) else None


def _parse(rule: str) -> tuple[list[str] | None, bool]:
    rule = rule.strip()
    return plain_argv(rule.removesuffix(_ANY_ARGUMENTS)), rule.endswith(_ANY_ARGUMENTS)


def check(rules: Iterable[str], program: str | None = None) -> None:
    """Raises ValueError for a rule that could never match."""
    for rule in rules:
        words, _ = _parse(rule)
        if words is None:
            raise ValueError(
                f"the allow rule {rule!r} is not one plain command; write a program and its "
                "arguments, with ` *` at the end to allow more, such as `git log *`"
            )
        if program and words[0] != program:
            raise ValueError(f"the allow rule {rule!r} must begin with the program, `{program}`")


def covers(rules: Iterable[str], command: str) -> bool:
    argv = plain_argv(command)
    return argv is not None and any(
        words == (argv[: len(words)] if open_ended else argv)
        for words, open_ended in map(_parse, rules)
        if words
    )
