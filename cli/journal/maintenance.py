"""The commands that check and mend a journal. Each imports the store only when it runs."""

import os
from argparse import Namespace
from pathlib import Path

from ...core.errors import Mistake
from ..command import JSON, command
from ..output import in_units, print_json, safe
from ..progress import progress

COMPACT_SECONDS = 86_400
REPAIR = "The Facts are whole. Stop the Host and run `wakeful journal repair`."
RESTORE = (
    "Stop the Host, and try `wakeful journal repair`, which changes nothing if a Fact is lost."
    " If it refuses, move this home aside and run `wakeful restore` on a backup."
)


@command(JSON)
def verify(arguments: Namespace) -> int:
    """Check every Fact, row, index and page. Exit 0 if the journal is whole."""
    from ...store.journal import journal_folder
    from ...store.maintenance.verify import verify

    with progress("Verifying") as report:
        found = verify(journal_folder(arguments.home), report)
    if isinstance(found, int):
        if arguments.json:
            print_json({"ok": True, "facts": found})
        else:
            print(f"The journal is whole: {found:,} Facts.")
        return 0
    advice = REPAIR if found.facts_are_whole else RESTORE
    if arguments.json:
        print_json({"ok": False, "seq": found.seq, **found._asdict(), "advice": advice})
    else:
        print(safe(f"The journal is damaged at {found.where}: {found.what}.\n{advice}"))
    return 1


@command()
def repair(arguments: Namespace) -> int:
    """Set aside each damaged text and keep the rest, with the Host stopped."""
    from ...store.journal import journal_folder
    from ...store.maintenance.verify import verify

    with progress("Verifying") as report:
        found = verify(journal_folder(arguments.home), report)
    if isinstance(found, int):
        print(f"The journal is whole: {found:,} Facts. Nothing was changed.")
        return 0
    print(safe(f"The journal is damaged at {found.where}: {found.what}."))
    rebuild.run(arguments)
    with progress("Verifying") as report:
        found = verify(journal_folder(arguments.home), report)
    if not isinstance(found, int):
        raise Mistake(f"it is still damaged at {found.where}: {found.what}. Check the disk.")
    print("The journal is whole.")
    return 0


@command()
def rebuild(arguments: Namespace) -> None:
    """Remake the rows and indexes from the Facts, with the Host stopped."""
    from ...store.maintenance.rewrite import SET_ASIDE, rebuild

    with progress("Rebuilding") as report:
        facts, lost = rebuild(arguments.home, report)
    print(f"Rebuilt the rows and indexes from {facts:,} Facts.")
    name_lost_texts(arguments.home, lost)
    if lost:
        print(safe(f"What is left of each is in {arguments.home / SET_ASIDE}."))


@command()
def compact(arguments: Namespace) -> None:
    """Rewrite the file without free pages and erased text. The Host may be running."""
    from ...store.environment import DATA_FILE
    from ...store.journal import journal_folder, require_journal
    from ...store.lock import Owned
    from ...store.maintenance.rewrite import compact

    folder = journal_folder(arguments.home)
    require_journal(folder)
    before = _size(folder / DATA_FILE)
    try:
        with progress("Compacting") as report:
            facts, lost = compact(arguments.home, report)
    except Owned:
        facts, lost = _have_the_host_compact(arguments.home)
    print(f"Compacted {facts:,} Facts from {before} to {_size(folder / DATA_FILE)}.")
    name_lost_texts(arguments.home, lost)
    print("No erased text is left in the file. Earlier backups still hold what they held.")


def _have_the_host_compact(home: Path) -> tuple[int, list[int]]:
    from ..client import Client, path

    # WAKEFUL_URL may name another Host than the one that owns this home.
    client = Client(home, {name: it for name, it in os.environ.items() if name != "WAKEFUL_URL"})
    client.timeout_seconds = COMPACT_SECONDS
    done = client.post(path("journal", "compact"))
    return done["facts"], done["lost"]


def name_lost_texts(home: Path, seqs: list[int]) -> None:
    if not seqs:
        return
    from ...inspector.damage import name_of_text
    from ...store.journal import Store, journal_folder

    with Store(journal_folder(home)) as store:
        for seq in seqs:
            print(safe(f"Damaged, and left out: {name_of_text(store, seq)}."))


def _size(file: Path) -> str:
    return in_units(file.stat().st_size)
