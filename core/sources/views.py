"""Sources as people, programs and models see them."""

from datetime import datetime

from msgspec import Struct

from ..kernel import ids
from ..kernel.ids import public_list
from ..kernel.reader import Reader
from ..kernel.times import moment, moment_or_none
from ..kernel.vocabulary import Author, Kind, SourceState, Wake
from .rows import Source


class SourceView(Struct, frozen=True, gc=False):
    id: str
    bot: str
    kind: Kind
    author: Author
    sender: str
    conversation: str
    topic: str | None
    text: str
    file_ids: list[str]
    wake: Wake
    rule: str
    state: SourceState
    trusted: bool
    late: bool
    admitted_at: datetime
    observed_at: datetime | None
    handled_at: datetime | None
    turn_id: str | None
    status: str | None
    expects_reply: bool
    assignment_id: str | None
    assignment_turn: int | None
    related_report_id: str | None


def source_view(source: Source, text: str) -> SourceView:
    origin = source.origin
    # By position: each admission makes one, and keywords are matched one by one.
    return SourceView(
        ids.public(ids.SOURCE, source.id),
        origin.bot,
        origin.kind,
        origin.author,
        origin.sender,
        source.conversation,
        origin.topic or None,
        text,
        public_list(ids.FILE, source.files) if source.files else [],
        source.verdict.wake,
        source.verdict.rule,
        source.state,
        origin.trusted,
        origin.late,
        moment(source.admitted_at),
        moment_or_none(source.observed_at),
        moment_or_none(source.handled_at),
        ids.optional(ids.TURN, source.turn),
        origin.status or None,
        origin.expects_reply,
        ids.optional(ids.ASSIGNMENT, origin.assignment),
        origin.assignment_turn or None,
        ids.optional(ids.SOURCE, origin.related_report),
    )


def show_source(reader: Reader, source: Source) -> SourceView:
    return source_view(source, reader.text(source.id))
