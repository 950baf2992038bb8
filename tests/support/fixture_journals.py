"""The journals that are kept for each format, and what a journal must be read as."""

import gzip
import json
import tarfile
from pathlib import Path

import msgspec

from wakeful.core.subjects import REGISTRY
from wakeful.core.transcripts.rows import transcript_index
from wakeful.core.transcripts.transcript import Transcript
from wakeful.core.transcripts.views import show_entry
from wakeful.store.codec import decode_row
from wakeful.store.formats import FORMAT_VERSION
from wakeful.store.journal import journal_folder

FIXTURES = Path(__file__).parents[1] / "fixtures"
CURRENT = FIXTURES / f"format-{FORMAT_VERSION}"
KINDS = {kind.__struct_config__.tag for kind in REGISTRY.facts}


def unpack(packed, home):
    """Make a kept journal the home's, and give its folder."""
    folder = journal_folder(home)
    folder.mkdir(parents=True)
    (folder / "data.mdb").write_bytes(gzip.decompress(packed.read_bytes()))
    return folder


def unpack_home(version, name, folder):
    """`name` is `home` or `backup`, as the release of that format left it."""
    with tarfile.open(FIXTURES / f"format-{version}-home" / f"{name}.tar.gz") as archive:
        # Filters came with Python 3.11.4, and later versions warn if none is set.
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    return folder / name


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
    with store.snapshot() as reader:
        rows = {}
        for tree in (reader.trees.live, reader.trees.rows):
            for key, value in reader.rows_txn.cursor(tree):
                table = REGISTRY.tables[key.partition(b"\0")[0].decode()]
                row = decode_row(table, key, value)
                rows[f"{table.name} {row.id}"] = _named(row)
        # A journal that was not stopped cleanly has rows that are newer than its checkpoint.
        for table, changed in reader._tail.changes().rows.items():
            rows |= {f"{table.name} {key}": _named(row) for key, row in changed.items()}
        transcripts = reader.index_names(transcript_index(""))
        return {
            "facts": [_named(record) | {"type": record.type} for record in reader.history()],
            "rows": rows,
            "indexes": {
                name: list(reader.walk(name)) for name in reader.index_names("", limit=10**6)
            },
            "for_people": {
                name: [
                    _named(show_entry(reader, seq)) for seq in reader.walk(transcript_index(name))
                ]
                for name in transcripts
            },
            "for_models": {
                name: _named(list(Transcript.before(reader, name, 0).entries))
                for name in transcripts
            },
        }


def within(found, expected):
    """`found`, without the fields, rows and indexes that a later version has added."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {name: within(found[name], expected[name]) for name in expected if name in found}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(within, found, expected))
    return found
