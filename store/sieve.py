"""Reading the records of a few kinds, without decoding all the others."""

import re
from collections.abc import Iterator

from ..core.record import Fact, Record
from .codec import decode_record, seq_key
from .snapshot import Snapshot

# A Fact's type comes after the checksums, the `seq`, the time and the cause.
TYPE_WITHIN_BYTES = 96


def records_of(
    view: Snapshot, kinds: tuple[type[Fact], ...], after: int, last: int
) -> Iterator[Record]:
    names = re.compile("|".join(str(kind.__struct_config__.tag) for kind in kinds).encode())
    cursor = view.txn.cursor(view.trees.facts)
    if cursor.set_range(seq_key(after + 1)):
        for seq, value in zip(
            range(after + 1, last + 1), cursor.iternext(keys=False), strict=False
        ):
            if names.search(value, 0, TYPE_WITHIN_BYTES):
                record = decode_record(seq, value)
                if isinstance(record.fact, kinds):
                    yield record
