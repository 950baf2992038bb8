"""The page of a merge request: its reviews, and its diff a stretch at a time."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from msgspec import Struct

from ...core.tickets.flow_rows import MERGE_REQUESTS, merge_request_of
from ...core.tickets.flow_views import MergeRequestView, show_diff, show_merge_request
from ...core.view import Disk
from .visit import Screen, Visit, page

LINES_SHOWN = 1500
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


class Line(Struct, frozen=True):
    """`old` and `new` are its numbers in the file before and after; 0 where it has none."""

    kind: Literal["file", "note", "same", "added", "removed"]
    text: str
    old: int = 0
    new: int = 0


def lines_of(diff: str) -> Iterator[Line]:
    old, new, is_in_hunk = 0, 0, False
    # Not `splitlines`: a form feed or a lone carriage return in a file ends no line for git.
    for text in diff.removesuffix("\n").split("\n") if diff else ():
        if text.startswith("diff --git "):
            is_in_hunk = False
            before, _, after = text.removeprefix("diff --git a/").rpartition(" b/")
            yield Line("file", after if before == after else text)
        elif hunk := _HUNK.match(text):
            old, new, is_in_hunk = int(hunk[1]) - 1, int(hunk[2]) - 1, True
            yield Line("note", text)
        elif not is_in_hunk or text.startswith("\\"):
            if not text.startswith(("index ", "--- ", "+++ ")):
                yield Line("note", text)
        elif text.startswith("+"):
            yield Line("added", text, new=(new := new + 1))
        elif text.startswith("-"):
            yield Line("removed", text, old=(old := old + 1))
        else:
            yield Line("same", text, old := old + 1, new := new + 1)


def merge_requests_of(view: Disk, assignments: list[int]) -> list[MergeRequestView]:
    return [
        show_merge_request(view, it) for id in assignments if (it := merge_request_of(view, id))
    ]


@page("/merge-requests/{id}")
def merge_request(visit: Visit, id: str) -> Screen:
    view, start = visit.view, visit.cursor("line")
    row = view.find(MERGE_REQUESTS, id)
    diff = show_diff(view, row)
    lines = list(islice(lines_of(diff.diff), start, start + LINES_SHOWN + 1))
    return Screen(
        "merge_request.html",
        merge=show_merge_request(view, row),
        diff=diff,
        lines=lines[:LINES_SHOWN],
        later=start + LINES_SHOWN if len(lines) > LINES_SHOWN else 0,
    )
