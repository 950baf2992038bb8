"""The lines that a merge request adds to its ticket's history."""

from typing import Literal

from msgspec import Struct

from ..forges.facts import CommitPushed
from ..kernel import ids
from ..kernel.reader import Reader
from ..kernel.vocabulary import HOST
from . import facts
from .rows import MERGE_REQUEST, MERGE_REQUESTS, REVIEWS


class Line(Struct, frozen=True):
    summary: str
    text: str = ""
    author: Literal["human", "bot", "system"] = "system"
    by: str = HOST


def line_of(reader: Reader, seq: int, fact: facts.MergeFact) -> Line:
    """Words a Fact whose `is_history` is set."""
    merge = reader.need(MERGE_REQUESTS, fact.merge_request)
    name, text = ids.public(MERGE_REQUEST, merge.id), reader.text(seq)
    match fact:
        case facts.StartHeld():
            return Line(f"did not start {name}", text)
        case facts.StartAsked():
            how = " even if the check fails" * fact.despite_check
            return Line(f"asked to start {name}{how}", "", "human", fact.by.name)
        case facts.ReviewStarted():
            return Line(f"submitted {fact.commit[:12]} of {name} for review", "", "bot", merge.bot)
        case facts.VerdictGiven():
            did = "approved" if fact.verdict == "approved" else "asked for changes to"
            commit = reader.need(REVIEWS, fact.reviewer).commit[:12]
            reviewer = ids.public(ids.ASSIGNMENT, fact.reviewer)
            return Line(f"{did} {commit} of {name}", text, "bot", reviewer)
        case facts.MergeAsked() if fact.tries > 1:
            return Line(f"checked {name} again, since {merge.target} had moved")
        case facts.MergeAsked():
            return Line(
                f"asked to merge {name}", "", "bot" if fact.by.bot else "human", fact.by.name
            )
        case facts.MergeFailed():
            return Line(f"did not merge {fact.commit[:12]} of {name}", text)
        case CommitPushed():
            return Line(f"pushed {fact.commit[:12]} of {name} to {fact.page}")
        case facts.MergeLanded():
            return Line(f"merged {name} into {merge.target} as {merge.merge_commit[:12]}")
        case facts.MergeAbandoned():
            return Line(
                f"abandoned {name}", text, "system" if fact.by == HOST else "human", fact.by
            )
    return Line(f"{reader.record(seq).type.replace('_', ' ')}: {name}", text)
