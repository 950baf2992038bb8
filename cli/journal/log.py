"""`wakeful journal log`."""

import shutil
import sys
import time
from argparse import ArgumentTypeError, Namespace
from fnmatch import filter as fitting

from ...core.errors import Mistake
from ...core.kernel.reader import Reader
from ...core.kernel.record import Record
from ...core.subjects import REGISTRY
from ...inspector.facts import brief, excerpt, fact_json, find_record, id_of
from ...inspector.log import FactFilter, chosen, last_seq_before, rendered
from ...store.journal import Store, journal_folder
from ..command import ANY_BOT, JSON, argument, command, flag
from ..output import print_json, safe
from ..times import SINCE, clock, parse_time
from .bot_option import chosen_bot

POLL_SECONDS = 0.2


def whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 18):
        raise ArgumentTypeError(f"{text[:80]!r} is not a whole number")
    return int(text)


@command(
    JSON,
    argument("--type", action="append", default=[], help="only this type; a glob; may repeat"),
    ANY_BOT,
    argument("--about", metavar="ID", help="only this thing's Fact, and those that it caused"),
    argument("--grep", metavar="TEXT", default="", help="only those whose text has this"),
    argument("--after", metavar="SEQ", type=whole_number, default=0, help="start after this seq"),
    SINCE,
    argument("--until", metavar="TIME", type=parse_time, help="as --since"),
    argument("-n", "--tail", metavar="N", type=whole_number, help="only the last N"),
    flag("--follow", "go on printing new Facts until interrupted"),
)
def log(arguments: Namespace) -> None:
    """List the Facts in order."""
    if arguments.follow and arguments.until is not None:
        raise Mistake("--follow has no end; leave out --until or --follow")
    with Store(journal_folder(arguments.home)) as store:
        about = find_record(store, arguments.about).seq if arguments.about else 0
        wanted = FactFilter(
            known_types(arguments.type), chosen_bot(arguments, store), about, arguments.grep
        )
        after, until, tail = arguments.after, store.last_seq(), arguments.tail
        if arguments.since:
            after = max(after, last_seq_before(store, arguments.since))
        if arguments.until is not None:
            until = last_seq_before(store, arguments.until)
        while True:
            records = chosen(store, wanted, after=after, until=until, tail=tail)
            for line in rendered(store, records, fact_json if arguments.json else line_of):
                (print_json if arguments.json else print)(line)
            if not arguments.follow:
                return
            sys.stdout.flush()
            time.sleep(POLL_SECONDS)
            after, until, tail = max(after, until), store.last_seq(), None


def known_types(patterns: list[str]) -> tuple[str, ...]:
    names = sorted(str(kind.__struct_config__.tag) for kind in REGISTRY.facts)
    for pattern in patterns:
        if not fitting(names, pattern):
            raise Mistake(f"no type of Fact fits {pattern!r}; the types are {', '.join(names)}")
    return tuple(patterns)


def line_of(reader: Reader, record: Record) -> str:
    text = excerpt(record)
    parts = id_of(reader, record) or "", brief(record.fact), text and f"| {text}"
    about = " ".join(safe(" ".join(parts)).split())
    line = f"{record.seq:>6}  {clock(record.at)}  {record.type:<18}  {about}".rstrip()
    if sys.stdout.isatty() and len(line) > (room := max(shutil.get_terminal_size().columns, 120)):
        return line[: room - 1] + "…"
    return line
