"""Asking for a proposal's approval, and telling the bot what became of it.

No call waits for such an approval, so an Orchestrator may ask for one and stay awake (rule 17).
Nor does it pass through a tool's permission, so no `allow` and no grant can stand in for it.
"""

from typing import Any

from msgspec import json

from ..approvals.facts import ApprovalSettled
from ..approvals.rows import APPROVALS, Approval
from ..approvals.rules import why_not_allowed
from ..conversations.facts import MessageSent
from ..erasure.facts import TextErased
from ..errors import Refusal
from ..kernel import ids
from ..kernel.reader import Reader
from ..kernel.record import Record
from ..kernel.vocabulary import DM, HOST
from ..kernel.world import World
from ..sources.rows import Origin, Verdict
from ..sources.rules import admit
from ..turns.rows import Turn
from ..turns.tables import TURNS
from .facts import ProposalMade, is_proposal
from .wording import readable

MAX_PENDING = 10
ANNOUNCED_CHARACTERS = 6000
# The person who decided knows, so the bot is not woken just to hear of it.
_OUTCOME = Verdict("passive", "default:proposal")


def propose(world: World, turn: Turn, tool: str, shown: dict[str, Any]) -> int:
    """Gives the approval's id, which is that of the same proposal if one already waits."""
    text = json.encode(shown).decode()
    pending = [it for it in world.live(APPROVALS) if it.bot == turn.bot]
    pending = [it for it in pending if is_proposal(world, it.id)]
    for it in pending:
        if it.conversation == turn.conversation and world.text(it.id) == text:
            return it.id
    if len(pending) >= MAX_PENDING:
        raise Refusal("conflict", f"{MAX_PENDING} of your proposals already wait for the owner")
    expires_at = world.now + world.profile(turn.bot).limits.approval_seconds
    seq = world.emit(ProposalMade(turn.id, tool, expires_at), text)
    id, body = ids.public(ids.APPROVAL, seq), readable(shown)
    if len(body) > ANNOUNCED_CHARACTERS:
        body = f"{len(body):,} characters, which `wakeful approvals` shows."
    body = "".join(f"    {line}\n" for line in body.split("\n"))
    text = (
        f"{turn.bot} proposes:\n\n{body}\nAnswer with `wakeful allow {id}` or `wakeful deny {id}`."
    )
    world.emit(MessageSent(turn.bot, DM, "system", turn.id, approval=seq), text, seq)
    return seq


def waiting_result(approval: int) -> dict[str, object]:
    """What the tool that proposed something tells the model."""
    return {
        "approval_id": ids.public(ids.APPROVAL, approval),
        "next": "The owner has been asked. If they allow it, it takes effect by itself. Go on.",
    }


def allowed_proposal(reader: Reader, fact: ApprovalSettled, tool: str) -> Approval | None:
    approval = reader.need(APPROVALS, fact.approval)
    is_it = (fact.state, approval.tool) == ("allowed", tool) and is_proposal(reader, approval.id)
    return approval if is_it else None


def tell_outcome(world: World, approval: Approval, outcome: str) -> None:
    origin = Origin(
        bot=approval.bot,
        conversation=approval.conversation,
        kind="event",
        author="system",
        sender=HOST,
        topic="proposal",
        trusted=world.need(TURNS, approval.turn).trusted,
    )
    text = f"Your proposal {ids.public(ids.APPROVAL, approval.id)}: {outcome}"
    admit(world, origin, text, verdict=_OUTCOME, cause=approval.id)


def tell_if_refused(world: World, record: Record, fact: ApprovalSettled) -> None:
    if fact.state in ("denied", "expired") and is_proposal(world, fact.approval):
        approval = world.need(APPROVALS, fact.approval)
        why = why_not_allowed(world, approval) if fact.state == "denied" else "no one answered it"
        tell_outcome(world, approval, why)


def cancel_erased(world: World, record: Record, fact: TextErased) -> None:
    for approval in world.live(APPROVALS):
        if approval.id in fact.seqs and is_proposal(world, approval.id):
            world.emit(ApprovalSettled(approval.id, "cancelled", HOST), cause=record.seq)
