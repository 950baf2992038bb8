"""Every type of Fact, whenever it was added, made up from its fields' types."""

import json
from typing import Any, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Struct, inspect
from simulation.run import history
from support.journals import cli
from support.rig import NOON, Rig

from wakeful.cli.journal.log import line_of
from wakeful.core.kernel.record import Record
from wakeful.core.subjects import REGISTRY
from wakeful.inspector.facts import fact_json
from wakeful.inspector.redaction import Redactor
from wakeful.inspector.why import why
from wakeful.store.memory import MemoryDisk

MARK = "USERTEXT"
TEXT = st.text(max_size=5).map(lambda text: MARK + text)
SEEDED = settings(derandomize=True, max_examples=8, deadline=None, database=None)


def values_of(kind):
    match kind:
        case inspect.StructType():
            return st.builds(kind.cls, **{it.name: values_of(it.type) for it in kind.fields})
        case inspect.UnionType():
            return st.one_of(*map(values_of, kind.types))
        case inspect.Metadata():
            return values_of(kind.type)
        case inspect.LiteralType():
            return st.sampled_from(kind.values)
        case inspect.CollectionType():
            return st.lists(values_of(kind.item_type), max_size=2).map(tuple)
        case inspect.TupleType():
            return st.tuples(*map(values_of, kind.item_types))
        case inspect.DictType():
            return st.dictionaries(values_of(kind.key_type), values_of(kind.value_type), max_size=2)
        case inspect.IntType() | inspect.FloatType():
            return st.integers(0, 9)
        case inspect.BoolType():
            return st.booleans()
        case inspect.NoneType():
            return st.none()
    return TEXT


@pytest.mark.parametrize("kind", sorted(REGISTRY.facts, key=str), ids=lambda kind: kind.__name__)
@SEEDED
@given(data=st.data())
def test_any_fact_is_shown_with_its_text_and_exported_with_none(kind, data):
    record = Record(1, NOON, 0, data.draw(values_of(inspect.type_info(kind))), data.draw(TEXT))
    disk = MemoryDisk()
    disk.facts.append(record)
    whole, redacted = fact_json(disk, record), Redactor().fact_json(disk, record)
    assert whole["text"] == record.text and MARK in line_of(disk, record)
    assert len(whole) == len(redacted) == 7 + len(kind.__struct_fields__)
    assert MARK not in json.dumps(redacted) and redacted["type"] == record.type


class Later(Struct):
    state: Literal["open", "shut"]
    either: Literal["open"] | str
    anything: Any
    raw: bytes
    named: dict[str, int]
    count: int | None


def test_a_new_field_is_hidden_unless_its_type_cannot_hold_free_text():
    shown = Redactor().fields(Later("open", MARK, [4111111111111111], b"key", {MARK: 3}, 7))
    assert (shown["state"], shown["count"], shown["named"]) == ("open", 7, [[shown["either"], 3]])
    assert all(it.startswith("~") for it in (shown["either"], shown["anything"][0], shown["raw"]))


def test_a_pseudonym_holds_throughout_one_export_and_says_nothing_in_another(tmp_path):
    rig = Rig(tmp_path, **{MARK: {"persona": MARK}})
    rig.send(MARK, MARK, conversation=MARK, sender=MARK, key=MARK)
    rig.use("create_assignment", MARK, title=MARK, instructions=MARK)
    first, second = (cli(rig, "journal", "export", "--redacted") for _ in "12")
    assert MARK not in first and str(tmp_path) not in first and "src_000002" in first
    assert MARK in cli(rig, "journal", "export")
    [bot] = {fact["bot"] for fact in map(json.loads, first.splitlines()) if "bot" in fact}
    assert bot not in second


def test_every_fact_of_a_history_has_a_chain_that_ends():
    disk = history(2).disk
    for record in disk.facts:
        chain = why(disk, str(record.seq))
        assert chain.goes_on_at is None and all(step.summary for step in chain.steps)
