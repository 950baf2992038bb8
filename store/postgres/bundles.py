"""Bundles: neighbouring records of one commit that share a row of the log.

PostgreSQL spends far more on a row and its index entry than on a record's few bytes. A row's `seq`
is that of its last record.
"""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import DecodeError, msgpack

from ...core.errors import Mistake

# PostgreSQL tries to compress a row of over about 2,000 bytes. This also bounds how much an erasure
# writes again, since a larger record has a row to itself.
MAX_BYTES = 1950
# MessagePack puts at most this before a record that fits.
_LENGTH_BYTES = 3
# A row starts with this if it has several records. It is the head of a record with no Fact.
MARK = bytes(12)

_encode, _decode = msgpack.Encoder().encode, msgpack.Decoder(list[bytes]).decode


def bundled(after: int, records: Sequence[bytes]) -> dict[int, bytes]:
    """The rows, by their `seq`, for the records that follow `after`."""
    rows, start, size = {}, 0, 0
    for place, record in enumerate(records):
        needed = len(record) + _LENGTH_BYTES
        if size and size + needed > MAX_BYTES:
            rows[after + place] = _row(records[start:place])
            start, size = place, 0
        size += needed
    rows[after + len(records)] = _row(records[start:])
    return rows


def unbundled(rows: Iterable[tuple[int, bytes]]) -> dict[int, bytes]:
    """The records in these rows, by their `seq`."""
    found: dict[int, bytes] = {}
    for seq, row in rows:
        try:
            records = _decode(row[len(MARK) :]) if row.startswith(MARK) else [row]
        except DecodeError as error:
            raise Mistake(f"the journal's database is damaged at seq {seq}: {error}") from None
        found.update(enumerate(records, seq - len(records) + 1))
    return found


def amended(bundles: Iterable[tuple[int, bytes]], changed: Mapping[int, bytes]) -> dict[int, bytes]:
    """The rows to write for `changed` records. One that is in none of `bundles` is a row itself."""
    rows = dict(changed)
    for seq, bundle in bundles:
        records = unbundled([(seq, bundle)])
        rows[seq] = _row([rows.pop(at, record) for at, record in records.items()])
    return rows


def _row(records: Sequence[bytes]) -> bytes:
    return records[0] if len(records) == 1 else MARK + _encode(records)
