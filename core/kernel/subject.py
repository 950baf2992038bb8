"""What a subject of the rules registers, in the `subject.py` of its folder."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .operation import Operation
from .record import Fact
from .table import Table
from .world import Duty, Reaction, Registry, TextFinder, World


@dataclass(frozen=True, kw_only=True)
class Subject:
    facts: Sequence[type[Fact]] = ()
    tables: Sequence[Table[Any]] = ()
    duties: Mapping[Table[Any], Duty] = field(default_factory=dict)
    reactions: Sequence[tuple[type[Fact], Reaction]] = ()
    # What callers may ask of it. No other Change can be submitted from outside.
    operations: Sequence[type[Operation]] = ()
    # Brings its rows into line with the settings and the date: at a start, at each reload, and
    # when the clock has been set.
    on_configure: Callable[[World], None] | None = None
    # Whether it has work under way outside the rules, other than a model call or a tool call.
    under_way: Callable[[World], bool] | None = None
    # Records to erase with a Conversation that its index of texts does not list.
    other_texts: TextFinder | None = None
    # Refuses an operation that is beyond the rights of the person or the token that asks for it.
    authorize: Callable[[World, Operation], None] | None = None


def register(*subjects: Subject) -> Registry:
    """Duties and reactions run in the order of their subjects."""
    reactions: dict[type[Fact], list[Reaction]] = {}
    for subject in subjects:
        for kind, reaction in subject.reactions:
            reactions.setdefault(kind, []).append(reaction)
    return Registry(
        facts=frozenset(kind for it in subjects for kind in it.facts),
        tables={table.name: table for it in subjects for table in it.tables},
        duties={table: duty for it in subjects for table, duty in it.duties.items()},
        reactions=reactions,
        operations=frozenset(kind for it in subjects for kind in it.operations),
        on_configure=[it.on_configure for it in subjects if it.on_configure],
        under_way=[it.under_way for it in subjects if it.under_way],
        other_texts=[it.other_texts for it in subjects if it.other_texts],
        authorize=[it.authorize for it in subjects if it.authorize],
    )
