"""`wakeful conversation` and `wakeful forget`."""

from argparse import Namespace

from ...core.errors import Mistake
from ..api_paths import path_of
from ..client import Client, Json, path
from ..command import BOT, JSON, Group, argument, command
from ..listing import print_items
from ..output import count, safe


@command(BOT, JSON)
def list_conversations(arguments: Namespace) -> None:
    """List a bot's Conversations."""
    client = Client(arguments.home)
    found = client.items(path("bots", client.bot(arguments.bot), "conversations"))
    print_items(list(found), arguments, _print_names)


def _print_names(found: list[Json]) -> None:
    print(safe("\n".join(it["name"] for it in found)) or "No Conversations.")


@command(BOT, argument("name", metavar="NAME", nargs="?", help="default: your own, such as dm"))
def reset(arguments: Namespace) -> None:
    """Start a Conversation's transcript afresh. Its history stays readable."""
    client = Client(arguments.home)
    where = path("bots", client.bot(arguments.bot), "conversations", "reset")
    done = client.post(where, conversation=arguments.name or client.get(path("me"))["conversation"])
    print(safe(f"{done['bot']}'s next Turn in {done['conversation']} starts afresh."))


CONVERSATION: Group = {"list": list_conversations, "reset": reset}


@command(
    argument("id", metavar="SOURCE_ID", nargs="?", help="as `wakeful inbox` shows it"),
    argument("--bot", help="whose Conversation; may be left out if the home has one bot"),
    argument("--conversation", metavar="NAME", help="erase all of it, and its Assignments"),
)
def forget(arguments: Namespace) -> None:
    """Erase the text of a Source or of a Conversation. It cannot be undone."""
    client, id, name = Client(arguments.home), arguments.id, arguments.conversation
    if id and name is None and arguments.bot is None:
        answer = client.post(path_of(id, ("src",), "forget"))
    elif name and id is None:
        where = path("bots", client.bot(arguments.bot), "conversations", "forget")
        answer = client.post(where, conversation=name)
    else:
        raise Mistake("give either a Source's id or `--bot BOT --conversation NAME`")
    print(safe(f"Erased the text of {count(answer['erased'], 'record')}. {answer['note']}"))
