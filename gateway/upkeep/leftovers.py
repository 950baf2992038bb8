"""Removing the oldest saved outputs, and the checkouts that no work needs any more."""

import os
from contextlib import suppress
from pathlib import Path

from ...core.assignments.rows import ASSIGNMENTS
from ...core.errors import Refusal
from ...core.kernel.reader import Reader
from ...core.merge_requests.rows import merge_request_of, review_folder
from ...tools.git.folders import remove_tree


def bound_outputs(home: Path, most_bytes: int) -> None:
    """A folder is named for the answer that made its calls, so the lowest number is the oldest."""
    outputs = home / "data" / "outputs"
    answers = [name for name in _names(outputs) if name.isdecimal()]
    kept_bytes = 0
    for name in sorted(answers, key=int, reverse=True):
        # Forgetting may remove a file meanwhile.
        with suppress(FileNotFoundError):
            sizes = [file.stat().st_size for file in (outputs / name).iterdir()]
            is_newest = not kept_bytes
            kept_bytes += sum(sizes)
            if not is_newest and kept_bytes > most_bytes:
                remove_tree(outputs / name)


def remove_finished_clones(home: Path, reader: Reader) -> None:
    """The clone of an open merge request always stays, since it may hold unmerged work."""
    for name in _names(home / "clones"):
        # The folder is listed before the rows are read, so that no newer checkout is judged.
        reviews = list((home / "clones" / name).glob("review-*"))
        try:
            coder = reader.find(ASSIGNMENTS, name)
        except Refusal:
            continue
        merge = merge_request_of(reader, coder.id)
        if not merge or merge.chore or coder.in_turn:
            continue
        if merge.state != "open":
            remove_tree(home / "clones" / name)
            continue
        for review in reviews:
            if review != home / review_folder(coder.id, merge.commit):
                remove_tree(review)


def _names(folder: Path) -> list[str]:
    return os.listdir(folder) if folder.is_dir() else []
