"""`wakeful watch`."""

import sys
from argparse import Namespace

from ..chat.narration import BACK, LOST
from ..client import Client, Json
from ..command import ANY_BOT, JSON, argument, command
from ..event_stream import follow
from ..output import exact, headed, note, print_json
from .lists import kind_of

_REMARKS = {"lost": LOST, "back": BACK, "ready": "Watching. Ctrl-C ends it."}


@command(
    ANY_BOT,
    argument("--after", type=int, metavar="SEQ", help="begin after this Fact (default: now)"),
    JSON,
)
def watch(arguments: Namespace) -> None:
    """Print each Fact as it happens, and failed model calls. It outlasts a restart of the Host."""
    for event in follow(Client(arguments.home), arguments.bot, arguments.after):
        kind = event["type"]
        if kind in _REMARKS:
            note(_REMARKS[kind])
        elif kind == "caught_up":
            sys.stdout.flush()
        elif arguments.json:
            print_json(event)
        elif kind != "draft":
            head = f"{event.get('seq', ''):>6}  {event.get('bot', '-')}  {kind:<18}"
            print(headed(head, _about(event)).rstrip())


def _about(event: Json) -> str:
    match event:
        case {"source": it}:
            return f"{it['id']} {kind_of(it)}, {it['wake']} by {it['rule']}: {it['text']}"
        case {"message": it}:
            return f"{it['sender']} in {it['conversation']}: {it['text']}"
        case {"turn": it}:
            name = f"{it['id']}, Turn {it['number']} of {it['assignment_id'] or it['bot']}"
            ending = ": ".join(filter(None, (it["state"], it["reason"])))
            return f"{name}, {ending}" if event["type"] in ("turn_ended", "turn_held") else name
        case {"assignment": it}:
            return f"{it['id']}: {it['title']}"
        case {"type": "approval_asked", "approval": it}:
            return f"{it['id']} {it['tool']} {exact(it['arguments'])}"
        case {"approval": it}:
            return f"{it['id']} {it['state']} by {it['decided_by']}"
    return str(event.get("text", ""))
