"""The page of a merge request: its reviews, and its diff a stretch at a time."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from msgspec import Struct

from ....core.kernel.reader import Disk
from ....core.merge_requests.rows import MERGE_REQUESTS, merge_request_of
from ....core.merge_requests.views import MergeRequestView, show_diff, show_merge_request
from ..page_context import PageContext, Pages, Screen

PAGES = Pages()

LINES_SHOWN = 1500
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


class DiffLine(Struct, frozen=True):
    """`old` and `new` are its numbers in the file before and after; 0 where it has none."""

    kind: Literal["file", "note", "same", "added", "removed"]
    text: str
    old: int = 0
    new: int = 0


def lines_of(diff: str) -> Iterator[DiffLine]:
    old, new, is_in_hunk = 0, 0, False
    # Not `splitlines`: a form feed or a lone carriage return in a file ends no line for git.
    for text in diff.removesuffix("\n").split("\n") if diff else ():
        if text.startswith("diff --git "):
            is_in_hunk = False
            before, _, after = text.removeprefix("diff --git a/").rpartition(" b/")
            yield DiffLine("file", after if before == after else text)
        elif hunk := _HUNK.match(text):
            old, new, is_in_hunk = int(hunk[1]) - 1, int(hunk[2]) - 1, True
            yield DiffLine("note", text)
        elif not is_in_hunk or text.startswith("\\"):
            if not text.startswith(("index ", "--- ", "+++ ")):
                yield DiffLine("note", text)
        elif text.startswith("+"):
            yield DiffLine("added", text, new=(new := new + 1))
        elif text.startswith("-"):
            yield DiffLine("removed", text, old=(old := old + 1))
        else:
            yield DiffLine("same", text, old := old + 1, new := new + 1)


def merge_requests_of(reader: Disk, assignments: list[int]) -> list[MergeRequestView]:
    return [
        show_merge_request(reader, it) for id in assignments if (it := merge_request_of(reader, id))
    ]


@PAGES.at("/merge-requests/{id}")
def merge_request(context: PageContext, id: str) -> Screen:
    reader, start = context.reader, context.cursor("line")
    row = reader.find(MERGE_REQUESTS, id)
    diff = show_diff(reader, row)
    lines = list(islice(lines_of(diff.diff), start, start + LINES_SHOWN + 1))
    return Screen(
        "merge_request.html",
        merge=show_merge_request(reader, row),
        diff=diff,
        lines=lines[:LINES_SHOWN],
        later=start + LINES_SHOWN if len(lines) > LINES_SHOWN else 0,
    )
