"""The `wakeful journal` commands that look over many things: `stats`, `state` and `export`."""

import sys
from argparse import ArgumentTypeError, Namespace

from msgspec import to_builtins

from ...core.errors import Mistake
from ...core.kernel.reader import Reader
from ...core.sources.views import show_source
from ...inspector.facts import excerpt, fact_json, find_record
from ...inspector.log import between, last_seq_before, no_progress, rendered
from ...inspector.past_inbox import bots_in, inbox_at
from ...inspector.redaction import Redactor
from ...inspector.stats import stats as count
from ...store.journal import Store, journal_folder
from ..command import ANY_BOT, JSON, argument, command, flag
from ..output import print_json, print_table
from ..progress import progress
from ..times import FORMS, SINCE, clock, parse_time
from .bot_option import chosen_bot


@command(ANY_BOT, SINCE, JSON)
def stats(arguments: Namespace) -> None:
    """Count the Facts by type, and the Sources and Turns by topic and rule."""
    with Store(journal_folder(arguments.home)) as store, progress("Reading") as report:
        after = last_seq_before(store, arguments.since)
        counted = count(store, after, chosen_bot(arguments, store), report)
    if arguments.json:
        print_json(to_builtins(counted))
        return
    if not (counted.first_at and counted.last_at):
        print("No Facts.")
        return
    first, last = (clock(it.timestamp()) for it in (counted.first_at, counted.last_at))
    print(f"{counted.facts:,} Facts, from {first} to {last}\n")
    types = [(it.type, f"{it.facts:,}", f"{it.text_bytes:,}") for it in counted.types]
    print_table(("type", "facts", "text bytes"), types, "")
    print()
    print_table(
        ("bot", "kind", "topic or status", "rule", "sources", "turns woken"),
        [
            (s.bot, s.kind, s.topic, s.rule, f"{s.sources:,}", f"{s.turns:,}")
            for s in counted.sources
        ],
        "No Sources.",
    )


@command(
    argument("--at", metavar="SEQ|TIME", help=f"a seq, an id, {FORMS}; default: now"), ANY_BOT, JSON
)
def state(arguments: Namespace) -> None:
    """Show the Inboxes as they were: each Source that was not yet handled or dismissed."""
    with Store(journal_folder(arguments.home)) as store:
        with store.snapshot() as reader:
            seq = _seq_at(reader, arguments.at)
            bots = [chosen_bot(arguments, store)] if arguments.bot else bots_in(reader)
            sources = [source for bot in bots for source in inbox_at(reader, bot, seq)]
        views = (show_source(store, source) for source in sources)
        if arguments.json:
            print_json({"seq": seq, "items": [to_builtins(it) for it in views]})
            return
        print(f"After seq {seq}, {clock(store.record(seq).at)}" if seq else "Before the first Fact")
        rows = (
            (it.id, it.bot, it.conversation, it.state, it.turn_id, it.wake, it.rule, text)
            for it, text in zip(views, (excerpt(store.record(s.id)) for s in sources), strict=True)
        )
        heads = "id", "bot", "conversation", "state", "turn", "wake", "rule", "text"
        print_table(heads, rows, "Every Source was handled or dismissed.")


def _seq_at(reader: Reader, at: str | None) -> int:
    if at is None:
        return reader.last_seq()
    if at.strip().isdigit() or "_" in at:
        return find_record(reader, at).seq
    try:
        # The margin makes the time that `log --json` prints for a Fact include that Fact.
        return last_seq_before(reader, parse_time(at) + 1e-6)
    except ArgumentTypeError as error:
        raise Mistake(f"--at: {error}, nor a seq") from None


@command(flag("--redacted", "leave out all text, and put pseudonyms for names"), SINCE)
def export(arguments: Namespace) -> None:
    """Write the Facts to standard output, one JSON object a line."""
    to_json = Redactor().fact_json if arguments.redacted else fact_json
    with Store(journal_folder(arguments.home)) as store, progress("Exporting") as report:
        after = last_seq_before(store, arguments.since)
        shown = no_progress if sys.stdout.isatty() else report
        for fact in rendered(store, between(store, after, store.last_seq(), shown), to_json):
            print_json(fact)
