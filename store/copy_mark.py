"""The mark on a journal that is only a copy of a log in PostgreSQL, so that no Host forks it."""

from pathlib import Path

from ..core.errors import Mistake
from ..syncing import sync

MARK_FILE = "in-postgres"


def is_a_copy(folder: Path) -> bool:
    return (folder / MARK_FILE).exists()


def mark_as_copy(folder: Path) -> None:
    if not is_a_copy(folder):
        (folder / MARK_FILE).touch(mode=0o600)
        sync(folder)


def mark_as_own(folder: Path) -> None:
    (folder / MARK_FILE).unlink(missing_ok=True)
    sync(folder)


def refuse_a_copy(folder: Path) -> None:
    if is_a_copy(folder):
        raise Mistake(
            "this home's journal is in PostgreSQL, and wakeful.yaml has no `journal`. Put that"
            " back, and run `wakeful journal move local` before you remove it. If the database"
            f" is gone for good, remove {folder / MARK_FILE} to go on from this copy."
        )
