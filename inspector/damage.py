"""Naming a damaged text, so that a person knows what was lost."""

from ..core.kernel import ids
from ..core.kernel.reader import Reader
from ..core.kernel.times import moment
from ..core.sources.facts import SourceAdmitted


def name_of_text(reader: Reader, seq: int) -> str:
    record = reader.record(seq)
    place = reader.place_of(record)
    is_source = isinstance(record.fact, SourceAdmitted)
    parts = [
        ids.public(ids.SOURCE, seq) if is_source else record.type,
        place.bot,
        place.conversation,
        f"{moment(record.at):%Y-%m-%d %H:%M} UTC",
    ]
    return f"the text of seq {seq} ({', '.join(filter(None, parts))})"
