"""Rule 18: a grant lets later calls that need the same thing run with no approval."""

from ..erasure.facts import TextErased
from ..errors import Refusal
from ..kernel.operation import Operation
from ..kernel.record import Record
from ..kernel.vocabulary import HOST
from ..kernel.world import World
from ..tool import Tool
from ..turns.rows import Turn
from .facts import GrantGiven, GrantRevoked
from .needs import Need
from .rows import GRANTS, Approval, GrantScope, grants_index, holding_index
from .views import GrantView, offered, show_grant
from .web_text import ANY_HOST, hosts_read


def is_granted(world: World, turn: Turn, tool: Tool, arguments: object, need: Need) -> bool:
    # The model wrote this step's calls before it saw any of their results.
    read = hosts_read(world, turn, turn.answer)
    # A host or a service reaches no one else by leading to another call to itself.
    stays_on_host = tool.web_host and ANY_HOST not in read and read == {tool.web_host(arguments)}
    scopes = {0, turn.assignment} if not read or stays_on_host else {turn.assignment} - {0}
    for assignment in scopes:
        for id in world.walk(holding_index(turn.bot, tool.name, assignment)):
            grant = world.need(GRANTS, id)
            holds = turn.trusted or grant.holds_after_outsiders
            is_same = grant.kind == need.kind and world.record(id).text == need.value
            if holds and (is_same or grant.kind == "tool"):
                return True
    return False


def give(world: World, approval: Approval, scope: GrantScope) -> None:
    """Grant what the approval offered, but never twice, so that one revocation ends it."""
    assignment = approval.assignment if scope == "assignment" else 0
    # Whoever grants something to an Assignment that already follows an outsider's text means it.
    after_outsiders = bool(assignment) and not approval.trusted
    index = holding_index(approval.bot, approval.tool, assignment)
    held = [world.need(GRANTS, id) for id in world.walk(index)]
    known = {(it.kind, world.record(it.id).text, it.holds_after_outsiders) for it in held}
    for need in offered(world, approval, scope):
        if (need.kind, need.value, after_outsiders) not in known:
            given = GrantGiven(approval.id, need.kind, assignment, after_outsiders)
            world.emit(given, need.value, approval.id)


def revoke_forgotten(world: World, record: Record, erased: TextErased) -> None:
    """A grant that can no longer say what it covers must cover nothing."""
    if active := set(world.walk(grants_index("active"))):
        for id in sorted(active.intersection(erased.seqs)):
            world.emit(GrantRevoked(id, HOST), cause=record.seq)


class RevokeGrant(Operation, frozen=True):
    """Revoke a grant, so that the next call that needs it asks again."""

    id: str

    def carry_out(self, world: World) -> GrantView:
        grant = world.find(GRANTS, self.id)
        if grant.state != "active":
            raise Refusal("conflict", f"{self.id} is already revoked")
        world.emit(GrantRevoked(grant.id, self.by.name), cause=grant.id)
        return show_grant(world, world.need(GRANTS, grant.id))
