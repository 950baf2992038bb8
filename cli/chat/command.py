"""`wakeful chat`."""

import sys
from argparse import Namespace
from functools import partial

from ..client import Client
from ..command import BOT, command
from ..output import headed, note
from .narration import NarratedLine
from .session import ChatSession


@command(BOT)
def chat(arguments: Namespace) -> int:
    """Talk with a bot in dm. Replies stream, Reports show as they come, and approvals are asked
    in place. With piped input, each line is sent once the one before it is answered."""
    client = Client(arguments.home)
    bot = client.bot(arguments.bot)
    if sys.stdin.isatty() and sys.stdout.isatty():
        from .screen import ChatScreen

        ChatScreen(client, bot).run()
        return 0
    chat_session = ChatSession(client, bot, _print, changed=sys.stdout.flush)
    chat_session.open()
    chat_session.in_background(partial(_read_lines, chat_session))
    chat_session.run()
    return int(chat_session.failed)


def _read_lines(chat_session: ChatSession) -> None:
    # This avoids sys.stdin, because a thread that is still reading would hold its lock at exit.
    with open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False) as lines:
        for line in lines:
            chat_session.take(line.rstrip("\n"))
            chat_session.answered.acquire()
    chat_session.end()


def _print(line: NarratedLine) -> None:
    (note if line.voice == "remark" else print)(headed(line.head, line.text))
