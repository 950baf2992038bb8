"""`wakeful chat`."""

import sys
from argparse import Namespace
from functools import partial

from .client import Client
from .command import BOT, command
from .narration import Line
from .output import headed, note
from .talk import Talk


@command(BOT)
def chat(arguments: Namespace) -> int:
    """Talk with a bot in dm. Replies stream, Reports show as they come, and approvals are asked
    in place. With piped input, each line is sent once the one before it is answered."""
    client = Client(arguments.home)
    bot = client.bot(arguments.bot)
    if sys.stdin.isatty() and sys.stdout.isatty():
        from .chat_screen import Screen

        Screen(client, bot).run()
        return 0
    talk = Talk(client, bot, _print, changed=sys.stdout.flush)
    talk.open()
    talk.beside(partial(_read_lines, talk))
    talk.run()
    return int(talk.failed)


def _read_lines(talk: Talk) -> None:
    # Not sys.stdin, whose lock a thread that is still reading would hold at exit.
    with open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False) as lines:
        for line in lines:
            talk.take(line.rstrip("\n"))
            talk.answered.acquire()
    talk.end()


def _print(line: Line) -> None:
    (note if line.voice == "remark" else print)(headed(line.head, line.text))
