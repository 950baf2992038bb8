"""The journals that are kept for each format, and what a journal must be read as."""

import gzip
import json
from pathlib import Path

import msgspec

from wakeful.core.history import show_entry
from wakeful.core.subjects import fact_types
from wakeful.core.table import TABLES
from wakeful.core.tables import transcript_index
from wakeful.core.transcript import Transcript
from wakeful.store.codec import decode_row
from wakeful.store.formats import FORMAT_VERSION
from wakeful.store.journal import journal_folder

FIXTURES = Path(__file__).parent / "fixtures"
CURRENT = FIXTURES / f"format-{FORMAT_VERSION}"
KINDS = {kind.__struct_config__.tag for kind in fact_types()}


def unpack(packed, home):
    """Make a kept journal the home's, and give its folder."""
    folder = journal_folder(home)
    folder.mkdir(parents=True)
    (folder / "data.mdb").write_bytes(gzip.decompress(packed.read_bytes()))
    return folder


def expected_of(packed):
    return json.loads(gzip.decompress(packed.with_suffix("").with_suffix(".json.gz").read_bytes()))


def _named(value):
    """By field name, though most Structs are stored by position."""
    if isinstance(value, msgspec.Struct):
        return {name: _named(getattr(value, name)) for name in value.__struct_fields__}
    if isinstance(value, tuple | list):
        return list(map(_named, value))
    return json.loads(msgspec.json.encode(value))


def describe(store):
    with store.snapshot() as view:
        rows = {}
        for tree in (view.trees.live, view.trees.rows):
            for key, value in view.rows_txn.cursor(tree):
                table = TABLES[key.partition(b"\0")[0].decode()]
                row = decode_row(table, key, value)
                rows[f"{table.name} {row.id}"] = _named(row)
        # A journal that was not stopped cleanly has rows that are newer than its checkpoint.
        for table, changed in view._tail.changes.rows.items():
            rows |= {f"{table.name} {key}": _named(row) for key, row in changed.items()}
        transcripts = view.index_names(transcript_index(""))
        return {
            "facts": [_named(record) | {"type": record.type} for record in view.history()],
            "rows": rows,
            "indexes": {name: list(view.walk(name)) for name in view.index_names("", limit=10**6)},
            "for_people": {
                name: [_named(show_entry(view, seq)) for seq in view.walk(transcript_index(name))]
                for name in transcripts
            },
            "for_models": {
                name: _named(list(Transcript.before(view, name, 0).entries)) for name in transcripts
            },
        }


def within(found, expected):
    """`found`, without the fields, rows and indexes that a later version has added."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {name: within(found[name], expected[name]) for name in expected if name in found}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(within, found, expected))
    return found
