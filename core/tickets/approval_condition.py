"""Ticket rule 3: asking for a person's approval, and the commits that it is for."""

from textwrap import indent

from ..errors import Refusal
from ..kernel import ids
from ..kernel.caller import Caller
from ..kernel.reader import Reader
from ..kernel.world import World
from ..merge_requests.rows import MERGE_REQUEST, MergeRequest, merge_request_of
from .facts import ConditionAwaited
from .notifications import tell_people
from .rows import TICKETS, Ticket, work_index
from .vocabulary import TICKET

SHOWN_DIFF_CHARACTERS = 2500


class Unapproved(Refusal):
    """A bot's close, or a merge, met the approval condition."""

    def __init__(self, ticket: int, merge: MergeRequest | None = None) -> None:
        what = f" of commit {merge.commit[:12]}" if merge else ""
        id = ids.public(TICKET, ticket)
        message = f"{id} waits for a person's approval{what}, which no bot can give"
        super().__init__("forbidden", message)
        self.ticket, self.merge = ticket, merge


def holds_merge(ticket: Ticket, merge: MergeRequest, by: Caller) -> bool:
    """A person who asks for a merge names its commit, so only a bot needs it to be listed."""
    if ticket.condition == "met":
        return bool(by.bot) and merge.commit not in ticket.approved_commits
    return ticket.condition == "required"


def await_approval(world: World, refusal: Unapproved, by: Caller) -> None:
    """Tells the person, once for each commit. The bot is woken when they decide."""
    ticket, merge = world.need(TICKETS, refusal.ticket), refusal.merge
    wanted = (merge.id, merge.commit) if merge else (0, "")
    seq = world.emit(ConditionAwaited(ticket.id, by, *wanted), cause=by.turn)
    if ticket.waiter and (not merge or merge.commit == ticket.awaited_commit):
        return
    name = ids.public(TICKET, ticket.id)
    command = f"wakeful ticket condition {name} met"
    if merge:
        short, diff = merge.commit[:12], world.text(merge.diff)
        shown = diff[:SHOWN_DIFF_CHARACTERS].splitlines()
        text = (
            f"{name} waits for your approval to merge commit {short} into {merge.target}."
            f" Give it with `{command} --commit {short}`.\n\n"
        ) + indent("\n".join(shown), "    ")
        if len(diff) > SHOWN_DIFF_CHARACTERS:
            id = ids.public(MERGE_REQUEST, merge.id)
            text += f"\n\nThe diff goes on: `wakeful ticket diff {id}` has all of it."
    else:
        text = f"{name} waits for your approval. Give it with `{command}`."
    tell_people(world, by.bot, text, seq)


def commits_to_approve(reader: Reader, ticket: Ticket, named: str | None) -> tuple[str, ...]:
    """The commit that the person names, or else was asked about, or else all that are submitted."""
    if ticket.waiter and not named:
        # A person who was asked only about closing has approved no commit.
        return (ticket.awaited_commit,) if ticket.awaited_commit else ()
    merges = (merge_request_of(reader, id) for id in reader.walk(work_index(ticket.id)))
    submitted = [it for it in merges if it and it.state == "open" and it.commit]
    commits = tuple(it.commit for it in submitted if not named or it.is_at(named))
    if named and not commits:
        now = ", ".join(it.commit[:12] for it in submitted) or "no commit"
        raise Refusal("stale", f"its work is now at {now}; read the diff again, then decide")
    return commits
