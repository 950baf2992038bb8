"""Every subject of the rules. Importing one registers its Facts, tables, reactions and duties."""

from collections.abc import Iterator

# Rules run in the order of these imports.
# isort: off
from .outbox import rules as outbox
from .schedules import rules as schedules
from .approvals import rules as approvals
from .turns import stopping
from .erasure import forgetting
from .turns import outcomes
from .erasure import retention
from .turns import steps
from .tickets import subject as tickets
from .kernel.record import Fact
# isort: on

SUBJECTS = (approvals, stopping, forgetting, outcomes, retention, steps, tickets, schedules, outbox)


def fact_types(base: type[Fact] = Fact) -> Iterator[type[Fact]]:
    for kind in base.__subclasses__():
        if kind.__struct_config__.tag is not None:
            yield kind
        yield from fact_types(kind)
