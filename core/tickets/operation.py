"""What the operations on tickets, tags, Delegations and merge requests share."""

from ..kernel.operation import Operation


class TicketOperation(Operation, frozen=True):
    def keyed_input(self) -> dict[str, object]:
        # The digests in journals have the caller in this form, whatever fields a Caller gains.
        return super().keyed_input() | {"by": (self.by.name, 0, "", True, 0)}
