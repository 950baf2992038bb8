"""`wakeful journal verify`, `rebuild` and `compact`. They import the store only when they run."""

from argparse import Namespace
from pathlib import Path

from ..command import JSON, command
from ..output import print_json, safe
from ..progress import progress

REBUILD = "The Facts are whole. Stop the Host and run `wakeful journal rebuild`."
RESTORE = (
    "Stop the Host, and try `wakeful journal rebuild`, which changes nothing if a Fact is lost."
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
    advice = REBUILD if found.facts_are_whole else RESTORE
    if arguments.json:
        print_json({"ok": False, "seq": found.seq, **found._asdict(), "advice": advice})
    else:
        print(safe(f"The journal is damaged at {found.where}: {found.what}.\n{advice}"))
    return 1


@command()
def rebuild(arguments: Namespace) -> None:
    """Remake the rows and indexes from the Facts, with the Host stopped."""
    from ...store.maintenance.rewrite import rebuild

    with progress("Rebuilding") as report:
        facts = rebuild(arguments.home, report)
    print(f"Rebuilt the rows and indexes from {facts:,} Facts.")


@command()
def compact(arguments: Namespace) -> None:
    """Rewrite the file without free pages and erased text, with the Host stopped."""
    from ...store.environment import DATA_FILE
    from ...store.journal import journal_folder, require_journal
    from ...store.maintenance.rewrite import compact

    folder = journal_folder(arguments.home)
    require_journal(folder)
    before = _size(folder / DATA_FILE)
    with progress("Compacting") as report:
        facts = compact(arguments.home, report)
    print(f"Compacted {facts:,} Facts from {before} to {_size(folder / DATA_FILE)}.")
    print("No erased text is left in the file. Earlier backups still hold what they held.")


def _size(file: Path) -> str:
    return f"{file.stat().st_size / 2**20:,.1f} MiB"
