"""`wakeful notes`: a bot's notes, for a Host whose home is out of reach."""

import sys
from argparse import Namespace

from ..client import Client, path
from ..command import BOT, argument, command, flag
from ..listing import CONVERSATION
from ..output import safe


@command(
    BOT,
    CONVERSATION,
    argument("--write", metavar="NOTE", help="replace that note by standard input"),
    flag("--shared", "with --write: a note that every Conversation reads"),
)
def notes(arguments: Namespace) -> None:
    """Print the notes that a Conversation reads, or write one. An empty text deletes it."""
    client, name, conversation = Client(arguments.home), arguments.write, arguments.conversation
    where = path("bots", client.bot(arguments.bot), "notes")
    found = client.get(where, conversation=conversation)["items"]
    if name is None:
        for it in found:
            print(safe(f"# {it['name']}{' (shared)' if it['shared'] else ''}"))
            print(*map(safe, it["text"].splitlines()), "", sep="\n")
        if not found:
            print("No notes.")
        return
    same = [it for it in found if (it["name"], it["shared"]) == (name, arguments.shared)]
    written = client.post(
        where,
        name=name,
        text=sys.stdin.read(),
        expected_version=same[0]["version"] if same else "",
        conversation=conversation or client.get(path("me"))["conversation"],
        shared=arguments.shared,
    )
    print(safe(f"{'Wrote' if written['text'] else 'Deleted'} {written['name']}."))
