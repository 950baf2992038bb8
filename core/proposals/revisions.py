"""A bot's change to its own skills or profile, from the proposal until it takes effect.

The files are written outside the rules, and writing the same revision twice changes nothing. So
after a crash it is simply asked for again, until its end is recorded.
"""

from msgspec import json

from ..approvals.facts import ApprovalSettled
from ..approvals.rows import APPROVALS
from ..bots.pausing import why_paused
from ..conversations.facts import MessageSent
from ..kernel import ids
from ..kernel.record import Effect, Record
from ..kernel.vocabulary import DM
from ..kernel.world import Change, World
from ..turns.tables import TURNS
from .asking import propose, tell_outcome, waiting_result
from .facts import RevisionDrafted, RevisionEnded
from .rows import REVISIONS, Edit, Revision

TOOL = "propose_change"


class RevisionOwed(Effect, frozen=True):
    revision: int
    bot: str
    conversation: str
    edit: Edit
    # What the owner approved. Nothing is written unless the Edit still gives these lines.
    diff: str


class ProposeRevision(Change, frozen=True):
    turn: int
    edit: Edit
    why: str
    diff: str

    def decide(self, world: World) -> object:
        change = f"{self.edit.part} {self.edit.name}".strip()
        shown, before = {"change": change, "why": self.why, "diff": self.diff}, world.seq
        approval = propose(world, world.need(TURNS, self.turn), TOOL, shown)
        if approval > before:
            world.emit(RevisionDrafted(approval), json.encode(self.edit).decode())
        return waiting_result(approval)


def _is_owed(world: World, row: Revision) -> bool:
    approval = world.need(APPROVALS, row.approval)
    return approval.state == "allowed" and not why_paused(world, approval.bot)


def serve_revision(world: World, id: int) -> None:
    row = world.get(REVISIONS, id)
    if row is None or row.is_over or world.draining:
        return
    approval = world.need(APPROVALS, row.approval)
    edit, shown = world.record(id).text, world.record(approval.id).text
    if approval.state not in ("pending", "allowed"):
        world.emit(RevisionEnded(id, written=False))
    elif approval.state == "allowed" and not (edit and shown):
        EndRevision(id, False, "its text was forgotten first").decide(world)
    elif _is_owed(world, row):
        diff, wanted = json.decode(shown)["diff"], json.decode(edit, type=Edit)
        world.do(RevisionOwed(id, approval.bot, approval.conversation, wanted, diff))


def touch_decided(world: World, record: Record, fact: ApprovalSettled) -> None:
    for row in world.live(REVISIONS):
        if row.approval == fact.approval:
            world.touch(REVISIONS, row.id)


def is_any_owed(world: World) -> bool:
    return any(_is_owed(world, row) for row in world.live(REVISIONS))


class ListRevisions(Change, frozen=True):
    """Asks again for the revisions that were owed before anything listened."""

    def decide(self, world: World) -> None:
        for row in world.live(REVISIONS):
            world.touch(REVISIONS, row.id)


class EndRevision(Change, frozen=True):
    """`trouble` says why it was not written, or why the Host could not load it."""

    is_retried = True

    revision: int
    written: bool
    trouble: str = ""

    def decide(self, world: World) -> None:
        row = world.need(REVISIONS, self.revision)
        if row.is_over:
            return
        approval = world.need(APPROVALS, row.approval)
        seq = world.emit(RevisionEnded(row.id, self.written))
        outcome = "it is in effect."
        if not self.written:
            outcome = f"nothing was changed, since {self.trouble}"
        elif self.trouble:
            outcome = f"it is saved, but takes effect only once the home loads: {self.trouble}"
        tell_outcome(world, approval, outcome)
        text = f"{approval.bot}'s proposal {ids.public(ids.APPROVAL, approval.id)}: {outcome}"
        about = "" if approval.conversation == DM else approval.conversation
        world.emit(MessageSent(approval.bot, DM, "system", about=about), text, seq)
