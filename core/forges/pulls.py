"""What a pull request is owed, and what follows from each look at it.

The forge is the record of what was done there: a look first asks it for the branch's pull request,
and opens one only if there is none. So a look that a crash cut short is simply made again.
"""

from typing import Literal

from msgspec import Struct

from ..alerts.rules import clear_alert, clear_alerts, ensure_alert
from ..bots.pausing import why_paused
from ..errors import Refusal
from ..kernel import ids
from ..kernel.caller import Caller
from ..kernel.record import Effect, Record
from ..kernel.vocabulary import HOST
from ..kernel.world import Change, World
from ..merge_requests.facts import MergeAbandoned, MergeAsked, MergeFact, MergeLanded
from ..merge_requests.git_jobs import MAX_TRIES
from ..merge_requests.merging import check_conditions, stop_work
from ..merge_requests.notifications import notify
from ..merge_requests.rows import MERGE_REQUEST, MERGE_REQUESTS, MergeRequest
from ..settings.home import Home
from ..sources.rows import Origin, Verdict
from ..sources.rules import admit
from ..tickets.approval_condition import Unapproved, await_approval
from ..tickets.notifications import tell_people
from .facts import CommitPushed, PullRequestEnded, PushFailed
from .feedback import Feedback, take_feedback
from .rows import PULL_REQUESTS, PullRequest
from .settings import Forge

_DOWN, _STUCK, _MOVED = "forge/", "pull-request/", "forge-moved/"
# A new pull request asks nothing of the Orchestrator, which reads of it in its next Turn.
_OPENED = Verdict("passive", "default:forge-opened")


class ForgeLookOwed(Effect, frozen=True):
    """Asks for a look at a bot's forge now, and not only at the next poll."""

    bot: str


class Pull(Struct, frozen=True):
    """A pull request as the forge has it."""

    number: int
    page: str
    state: Literal["open", "merged", "closed"]
    head: str
    # The account that opened it, which is the token's.
    author: str
    merge_commit: str = ""


def forge_for(home: Home, bot: str, repository: str) -> Forge | None:
    """None if the bot's profile no longer names that repository."""
    profile = home.profiles.get(bot)
    forge = profile.tickets.forge if profile else None
    return forge if forge and forge.repository == repository else None


def _name(id: int) -> str:
    return ids.public(MERGE_REQUEST, id)


def serve_pull_request(world: World, id: int) -> None:
    row = world.get(PULL_REQUESTS, id)
    if row is None or row.has_ended:
        clear_alert(world, f"{_STUCK}{id}")
        clear_alert(world, f"{_MOVED}{id}")
        return
    merge = world.need(MERGE_REQUESTS, id)
    if forge_for(world.setup.home, row.bot, row.repository):
        clear_alert(world, f"{_MOVED}{id}")
        if merge.state != "open" or (row.owed and not merge.chore):
            world.do(ForgeLookOwed(row.bot))
    elif merge.state != "open":
        world.emit(PullRequestEnded(id))
    else:
        text = (
            f"No one follows the pull request of {_name(id)}, since {row.bot}'s profile no longer"
            f" names {row.repository}.\n\nPut `tickets.forge` back, or end the work with"
            f" `wakeful ticket abandon {_name(id)}`."
        )
        ensure_alert(world, f"{_MOVED}{id}", text, row.bot)


def on_merge_ended(world: World, record: Record, ended: MergeFact) -> None:
    if ended.merge_request in world.memory[PULL_REQUESTS]:
        world.touch(PULL_REQUESTS, ended.merge_request)


def clear_removed_forges(world: World) -> None:
    profiles = world.setup.home.profiles.items()
    clear_alerts(world, _DOWN, {f"{_DOWN}{bot}" for bot, it in profiles if it.tickets.forge})


class MayLook(Change, frozen=True):
    """Ask whether the bot's forge may be looked at now. A paused bot's is left alone."""

    bot: str

    def decide(self, world: World) -> bool:
        return not (world.draining or why_paused(world, self.bot))


class NoteForge(Change, frozen=True):
    """`trouble` is in the Host's own words, and is empty once the forge answers again."""

    bot: str
    repository: str
    trouble: str

    def decide(self, world: World) -> None:
        if not self.trouble:
            clear_alert(world, f"{_DOWN}{self.bot}")
        elif forge_for(world.setup.home, self.bot, self.repository):
            text = (
                f"{self.bot} cannot use {self.repository}: {self.trouble}.\n\nNo work is lost, and"
                " the Host keeps trying. If the forge is up, check `tickets.forge` and its token."
            )
            ensure_alert(world, f"{_DOWN}{self.bot}", text, self.bot)


class PullChange(Change, frozen=True):
    """News from a look at `repository`. It is dropped if the Host follows that no longer."""

    merge_request: int
    repository: str

    def decide(self, world: World) -> object:
        row = world.need(PULL_REQUESTS, self.merge_request)
        if row.has_ended or row.repository != self.repository:
            return None
        return self.settle(world, row, world.need(MERGE_REQUESTS, row.id))

    def settle(self, world: World, row: PullRequest, merge: MergeRequest) -> object:
        raise NotImplementedError


class BeginPush(PullChange, frozen=True):
    """Gives the commit to push, if any. A forge can be down for days, so each try asks again."""

    def settle(self, world: World, row: PullRequest, merge: MergeRequest) -> str | None:
        if not row.owed or merge.state != "open" or merge.chore or why_paused(world, row.bot):
            return None
        if merge.commit != row.owed:
            why = f"{row.owed[:12]} was not pushed, since newer work has taken its place."
            world.emit(PushFailed(merge.id, withdrawn=True), why)
            return None
        try:
            check_conditions(world, merge, merge.asked_by)
        except Refusal as refusal:
            seq = world.emit(PushFailed(merge.id, withdrawn=True), str(refusal))
            text = f"{_name(merge.id)} was not pushed: {refusal}"
            notify(world, merge, "failed", text, merge.asked_by, seq)
            if isinstance(refusal, Unapproved) and merge.asked_by.bot:
                await_approval(world, refusal, merge.asked_by)
            return None
        return row.owed


class RecordRefusal(PullChange, frozen=True):
    """The forge refused a step for this pull request alone. `why` may quote the forge."""

    why: str
    # The branch there has commits that ours lacks.
    has_diverged: bool = False

    def settle(self, world: World, row: PullRequest, merge: MergeRequest) -> None:
        if self.has_diverged and merge.state == "open" and merge.tries < MAX_TRIES:
            # The check fetches those commits, and hands them to the coder.
            if not merge.chore and row.owed == merge.commit:
                seq = world.emit(PushFailed(merge.id, withdrawn=True), self.why)
                world.emit(MergeAsked(merge.id, merge.asked_by, merge.tries + 1), cause=seq)
            return
        seq = merge.trouble
        if not seq or world.text(seq) != self.why:
            seq = world.emit(PushFailed(merge.id), self.why)
        name = _name(merge.id)
        text = (
            f"{row.repository} refuses the work of {name}.\n\nIt is safe on the branch"
            f" {merge.branch} in {row.bot}'s workspace, and the Host keeps trying."
            f" `wakeful ticket diff {name}` shows what the forge said."
        )
        ensure_alert(world, f"{_STUCK}{merge.id}", text, row.bot, detail=seq)


class RecordPull(PullChange, frozen=True):
    """What a look found, and the commit that it pushed, if it did."""

    pull: Pull | None
    pushed: str = ""
    feedback: tuple[Feedback, ...] = ()

    def settle(self, world: World, row: PullRequest, merge: MergeRequest) -> None:
        pull = self.pull
        clear_alert(world, f"{_STUCK}{merge.id}")
        if pull is None:
            if merge.state != "open":
                world.emit(PullRequestEnded(merge.id))
            return
        if self.pushed or not row.number:
            _record_push(world, row, merge, pull, self.pushed or pull.head)
        forge = forge_for(world.setup.home, row.bot, row.repository)
        if pull.state != "open":
            _end(world, merge, pull)
        elif forge and merge.state == "open" and not merge.chore:
            # While the Host works in the clone, feedback stays on the forge for a later look.
            take_feedback(world, forge, merge, self.feedback)


def _record_push(
    world: World, row: PullRequest, merge: MergeRequest, pull: Pull, commit: str
) -> None:
    seq = world.emit(CommitPushed(merge.id, commit, pull.number, pull.page))
    if merge.state != "open" or row.number:
        return
    tell_people(world, merge.bot, f"{_name(merge.id)} is ready for review: {pull.page}", seq)
    origin = Origin(merge.bot, merge.conversation, "event", "system", HOST, "forge.opened")
    text = f"{_name(merge.id)} is now the pull request {pull.page}, where people decide its merge."
    admit(world, origin, text, verdict=_OPENED, cause=seq)


def _end(world: World, merge: MergeRequest, pull: Pull) -> None:
    seq = world.emit(PullRequestEnded(merge.id, pull.merge_commit))
    if merge.state != "open":
        return
    name, by = _name(merge.id), Caller(HOST, trusted=merge.asked_by.trusted)
    if pull.state == "merged":
        world.emit(MergeLanded(merge.id), cause=seq)
        text = f"{name} is merged into {merge.target} as {pull.merge_commit[:12]}, in {pull.page}."
        if merge.commit not in (pull.head, world.need(PULL_REQUESTS, merge.id).pushed):
            text += f" The later commit {merge.commit[:12]} is only on the branch {merge.branch}."
        notify(world, merge, "merged", text, by, seq)
    else:
        why = f"{pull.page} was closed without a merge."
        world.emit(MergeAbandoned(merge.id, HOST), why, seq)
        notify(world, merge, "failed", f"{name} has ended: {why}", by, seq)
    stop_work(world, merge, HOST, seq)
