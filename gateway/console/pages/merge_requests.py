"""The list of merge requests, and the page of one: its reviews, files and diff."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from msgspec import Struct

from ....core.errors import Refusal
from ....core.kernel.caller import THE_OWNER
from ....core.kernel.reader import Disk
from ....core.merge_requests.merging import check_conditions
from ....core.merge_requests.rows import (
    MERGE_REQUESTS,
    MergeRequest,
    MergeState,
    merge_request_of,
    merge_requests_index,
    verdict_on,
)
from ....core.merge_requests.views import MergeRequestView, show_diff, show_merge_request
from ..page_context import PageContext, Pages, Screen

PAGES = Pages()

LINES_SHOWN = 1500
FILES_SHOWN = 300
SHOWN = 30
STATES: dict[str, MergeState] = {
    "open": "open",
    "approved": "open",
    "merged": "merged",
    "abandoned": "abandoned",
}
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


class ChangedFile(Struct):
    name: str
    # Where it starts among the diff's lines.
    line: int
    added: int = 0
    removed: int = 0


def files_in(diff: str) -> list[ChangedFile]:
    files: list[ChangedFile] = []
    for number, line in enumerate(lines_of(diff)):
        if line.kind == "file":
            files.append(ChangedFile(line.text, number))
        elif files:
            files[-1].added += line.kind == "added"
            files[-1].removed += line.kind == "removed"
    return files


def _obstacle(context: PageContext, row: MergeRequest) -> str:
    """Why a person's merge would be refused now, or "" if it would not."""
    try:
        context.site.profile(row.bot)
        check_conditions(context.reader, row, THE_OWNER)
    except Refusal as refusal:
        return str(refusal)
    return ""


def merge_requests_of(reader: Disk, assignments: list[int]) -> list[MergeRequestView]:
    return [
        show_merge_request(reader, it) for id in assignments if (it := merge_request_of(reader, id))
    ]


@PAGES.at("/merge-requests")
def merge_requests(context: PageContext) -> Screen:
    reader, query = context.reader, context.query
    state = query["state"] if query.get("state") in STATES else "open"
    every = reader.walk(merge_requests_index(STATES[state]), context.cursor("before"), True)
    rows = (reader.need(MERGE_REQUESTS, id) for id in every)
    wanted = (it for it in rows if state != "approved" or verdict_on(reader, it) == "approved")
    found = list(islice(wanted, SHOWN + 1))
    return Screen(
        "merge_requests.html",
        states=list(STATES),
        state=state,
        found=[show_merge_request(reader, it) for it in found[:SHOWN]],
        older=found[SHOWN - 1].id if len(found) > SHOWN else 0,
    )


@PAGES.at("/merge-requests/{id}")
def merge_request(context: PageContext, id: str) -> Screen:
    reader, start = context.reader, context.cursor("line")
    row = reader.find(MERGE_REQUESTS, id)
    diff = show_diff(reader, row)
    lines = list(islice(lines_of(diff.diff), start, start + LINES_SHOWN + 1))
    return Screen(
        "merge_request.html",
        merge=show_merge_request(reader, row),
        obstacle=_obstacle(context, row),
        diff=diff,
        files=files_in(diff.diff),
        files_shown=FILES_SHOWN,
        start=start,
        lines=lines[:LINES_SHOWN],
        later=start + LINES_SHOWN if len(lines) > LINES_SHOWN else 0,
    )
