"""`wakeful send` and `wakeful event`."""

import signal
import sys
from argparse import Namespace
from collections.abc import Iterable
from typing import NoReturn

from ...core.errors import Mistake
from ..chat.narration import NarratedLine, Narrator, not_waking
from ..chat.waiting import Wait
from ..client import Client, Json, path
from ..command import BOT, JSON, argument, command, flag, positive
from ..event_stream import admit, follow
from ..files import attachment, read_input
from ..output import headed, note, print_json, safe

TEXT = argument("text", metavar="TEXT", help="- reads it from standard input")
KEY = argument("--key", help="an idempotency key: sending the same again under it adds nothing")


@command(
    BOT,
    TEXT,
    flag("--wait", "print the reply; fail if the Turn does"),
    flag("--follow", "as --wait, and stay until the Assignments that it starts are done"),
    argument("--timeout", type=positive, metavar="SECONDS", help="stop waiting after this long"),
    KEY,
    argument("--file", action="append", default=[], metavar="PATH", help="attach; may be repeated"),
    JSON,
)
def send(arguments: Namespace) -> int:
    """Send a bot a message in dm, and print its id or, with --wait, the reply."""
    client = Client(arguments.home)
    bot = client.bot(arguments.bot)
    if arguments.bot is None and arguments.text == bot:
        raise Mistake(f'the message is missing: wakeful send {bot} "TEXT"')
    body = {"text": text_in(arguments.text), "files": [attachment(name) for name in arguments.file]}
    if arguments.wait or arguments.follow:
        return _send_and_wait(client, bot, body, arguments)
    if arguments.timeout:
        raise Mistake("--timeout goes with --wait or --follow")
    source = admit(client, path("bots", bot, "messages"), key=arguments.key, body=body, say=note)
    _print_source(source, arguments.json)
    return 0


@command(BOT, argument("topic", metavar="TOPIC", help="such as ci.failed"), TEXT, KEY, JSON)
def event(arguments: Namespace) -> None:
    """Tell a bot of an outside event, and print its id. Policy decides whether it wakes."""
    client = Client(arguments.home)
    bot = client.bot(arguments.bot)
    if arguments.bot is None and arguments.topic == bot:
        raise Mistake(f'the topic or the text is missing: wakeful event {bot} TOPIC "TEXT"')
    body = {"topic": arguments.topic, "text": text_in(arguments.text)}
    source = admit(client, path("bots", bot, "events"), key=arguments.key, body=body, say=note)
    _print_source(source, arguments.json)


def _print_source(source: Json, as_json: bool) -> None:
    if as_json:
        print_json(source)
        return
    print(source["id"])
    if source["wake"] != "now" and sys.stderr.isatty():
        note(not_waking(source))


def _send_and_wait(client: Client, bot: str, body: Json, arguments: Namespace) -> int:
    # Listen first: a failed try is not journaled, so it cannot be read afterwards.
    events = follow(client, bot)
    start = next(events)["seq"]
    source = admit(client, path("bots", bot, "messages"), key=arguments.key, body=body, say=note)
    if (seq := int(source["id"].partition("_")[2])) <= start:
        # The key has been used, so the answer may be in the past.
        events = follow(client, bot, seq)
    if arguments.timeout:
        _give_up_after(arguments.timeout, source["id"])
    wait, narrator = Wait(client, source, arguments.follow), Narrator(client, bot)
    _print(narrator.sent(source), {}, arguments.json)
    while not wait.is_over:
        wait.see(happened := next(events))
        if wait.concerns(happened):
            _print(narrator.tell(happened), happened, arguments.json)
    signal.alarm(0)
    if wait.delegated:
        later = f"`wakeful messages {bot}` will have the outcome; --follow waits for it"
        note(f"The work went to {', '.join(sorted(wait.delegated))}. {later}.")
    return int(wait.failed)


def _give_up_after(seconds: int, id: str) -> None:
    def give_up(*_: object) -> NoReturn:
        raise Mistake(
            f"stopped waiting after {seconds} s. The Host keeps {id}, and will answer it."
        )

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(seconds)


def _print(lines: Iterable[NarratedLine], happened: Json, as_json: bool) -> None:
    for line in lines:
        if line.voice != "reply":
            note(headed(line.head, line.text))
        elif as_json:
            print_json(happened["message"])
        elif line.text:
            print(safe(line.text))
        if line.voice == "approval":
            id = happened["approval"]["id"]
            note(f"Answer with `wakeful allow {id}` or `wakeful deny {id}`.")
        sys.stdout.flush()


def text_in(given: str) -> str:
    raw = read_input(sys.stdin.fileno()) if given == "-" else given.encode(errors="surrogateescape")
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Mistake("the text is not UTF-8; convert it, or attach it with --file") from None
    return text.replace("\r\n", "\n").rstrip("\n") if given == "-" else text
