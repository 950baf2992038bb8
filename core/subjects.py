"""Every subject of the rules. Importing one registers its Facts, tables, reactions and duties."""

from collections.abc import Iterator

from .reach import outbox, schedules
from .record import Fact
from .rules import approvals, control, forgetting, outcomes, retention, steps
from .tickets import subject as tickets

SUBJECTS = (approvals, control, forgetting, outcomes, retention, steps, tickets, schedules, outbox)


def fact_types(base: type[Fact] = Fact) -> Iterator[type[Fact]]:
    for kind in base.__subclasses__():
        if kind.__struct_config__.tag is not None:
            yield kind
        yield from fact_types(kind)
