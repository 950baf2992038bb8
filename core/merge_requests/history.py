"""The lines that a merge request adds to its ticket's history."""

from typing import Literal

from msgspec import Struct

from ..forges.facts import CommitPushed
from ..kernel import ids
from ..kernel.reader import Reader
from ..kernel.vocabulary import HOST
from . import facts
from .rows import MERGE_REQUEST, MERGE_REQUESTS, REVIEWS


class HistoryLine(Struct, frozen=True):
    summary: str
    text: str = ""
    author: Literal["human", "bot", "system"] = "system"
    by: str = HOST


def line_of(reader: Reader, seq: int, fact: facts.MergeFact) -> HistoryLine:
    """Give the line of a ticket's history for a Fact whose `is_history` is set."""
    merge = reader.need(MERGE_REQUESTS, fact.merge_request)
    name, text = ids.public(MERGE_REQUEST, merge.id), reader.text(seq)
    match fact:
        case facts.StartHeld():
            return HistoryLine(f"did not start {name}", text)
        case facts.StartAsked():
            how = " even if the check fails" * fact.despite_check
            return HistoryLine(f"asked to start {name}{how}", "", "human", fact.by.name)
        case facts.ReviewStarted():
            return HistoryLine(
                f"submitted {fact.commit[:12]} of {name} for review", "", "bot", merge.bot
            )
        case facts.VerdictGiven():
            did = "approved" if fact.verdict == "approved" else "asked for changes to"
            commit = reader.need(REVIEWS, fact.reviewer).commit[:12]
            reviewer = ids.public(ids.ASSIGNMENT, fact.reviewer)
            return HistoryLine(f"{did} {commit} of {name}", text, "bot", reviewer)
        case facts.MergeAsked() if fact.tries > 1:
            return HistoryLine(f"checked {name} again, since {merge.target} had moved")
        case facts.MergeAsked():
            return HistoryLine(
                f"asked to merge {name}", "", "bot" if fact.by.bot else "human", fact.by.name
            )
        case facts.MergeFailed():
            return HistoryLine(f"did not merge {fact.commit[:12]} of {name}", text)
        case CommitPushed():
            return HistoryLine(f"pushed {fact.commit[:12]} of {name} to {fact.page}")
        case facts.MergeLanded():
            return HistoryLine(f"merged {name} into {merge.target} as {merge.merge_commit[:12]}")
        case facts.MergeAbandoned():
            return HistoryLine(
                f"abandoned {name}", text, "system" if fact.by == HOST else "human", fact.by
            )
    return HistoryLine(f"{reader.record(seq).type.replace('_', ' ')}: {name}", text)
