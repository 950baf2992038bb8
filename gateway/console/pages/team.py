"""The console for others than an owner. It has these pages alone, and shows what `shown` lets by.

They are apart from the owner's pages, so that nothing which is added to those shows here.
"""

from collections.abc import Callable
from functools import cached_property

from msgspec.structs import asdict

from ....core.approvals.rows import APPROVALS
from ....core.approvals.views import asked_together, show_approval
from ....core.assignments.rows import ASSIGNMENTS
from ....core.assignments.views import show_assignment
from ....core.kernel.reader import Disk
from ....core.lifecycle.rows import host_row
from ....core.people.reads import shown
from ....core.people.rights import Needed, Rights
from ....core.turns.rows import Turn, transcript_of
from ....core.turns.tables import TURNS
from ....core.turns.views import show_turn
from ...api.notes import note_paths, show_note
from ..page_context import PageContext, Screen, Show
from . import tickets
from .messages import messages_of
from .needs_you import COUNTED, SHOWN, Asked
from .transcript import Live


class TeamNeeds:
    """What waits for someone who is no owner: the approvals that they may decide."""

    def __init__(self, context: PageContext) -> None:
        self._reader, self._rights = context.reader, context.rights

    @cached_property
    def _pending(self) -> list[int]:
        if not self._rights.has("approvals"):
            return []
        waiting = (it for it in self._reader.live_rows(APPROVALS) if it.state == "pending")
        return [it.first or it.id for it in waiting if self._rights.has_bot(it.bot)]

    @property
    def count(self) -> int:
        return len(self._pending)

    @property
    def label(self) -> str:
        return str(self.count) if self.count < COUNTED else f"{COUNTED - 1}+"

    @property
    def is_host_paused(self) -> bool:
        return self._rights.has("states") and host_row(self._reader).paused

    def approvals(self) -> list[Asked]:
        return [_asked(self._reader, id) for id in dict.fromkeys(self._pending[:SHOWN])]


def _asked(reader: Disk, id: int) -> Asked:
    row = reader.need(APPROVALS, id)
    together = [show_approval(reader, it) for it in asked_together(reader, row)]
    first = next(it for it in together if it.state == "pending")
    # The Assignment's title is text of another's Conversation, so that stands in for it.
    return Asked(
        first, together, f"work in {row.conversation}", reader.need(TURNS, row.turn).trusted
    )


def _home(context: PageContext) -> Screen:
    return Screen("team_home.html")


def _live(context: PageContext, turn: Turn) -> Live:
    return Live(show_turn(context.reader, turn), context.drafts.of(turn).text, trouble="")


def _conversation(context: PageContext, bot: str) -> Screen:
    reader, rights = context.reader, context.rights
    name = context.query.get("conversation") or rights.caller.own_conversation
    rights.require_own(bot, name)
    context.site.profile(bot)
    live = [it for it in context.live_turns if (it.bot, it.conversation) == (bot, name)]
    work = [reader.need(ASSIGNMENTS, it.assignment) for it in live if it.assignment]
    return Screen(
        "team_conversation.html",
        name=bot,
        **asdict(messages_of(context, bot, name)),
        writing=[_live(context, it) for it in live if it.transcript == transcript_of(bot, name)],
        under_way=[show_assignment(reader, it) for it in work],
    )


def _notes(context: PageContext, bot: str) -> Screen:
    name = context.query.get("conversation") or context.rights.caller.own_conversation
    context.rights.require_own(bot, name)
    context.site.profile(bot)
    found = [show_note(bot, *it) for it in note_paths(context.site, bot, name)]
    return Screen("team_notes.html", name=bot, notes=found)


def _draft(context: PageContext, id: str) -> Screen:
    turn = context.reader.find(TURNS, id)
    context.rights.require_own(turn.bot, turn.conversation)
    if turn.assignment:
        context.rights.require("owner", to="read an Assignment's transcript")
    return Screen("draft.html", live=_live(context, turn))


# Each page, and the rights of which it needs one.
PAGES: dict[str, tuple[Show, tuple[Needed, ...]]] = {
    "/": (_home, ("states", "approvals")),
    "/bots": (_home, ("states",)),
    "/bots/{bot}": (_conversation, ("messages",)),
    "/bots/{bot}/notes": (_notes, ("messages",)),
    "/turns/{id}/draft": (_draft, ("messages",)),
    "/tickets": (tickets.tickets, ("read_tickets",)),
    "/tickets/new": (tickets.new_ticket, ("tickets",)),
    "/tickets/{id}": (tickets.ticket, ("read_tickets",)),
}


def page_for(rights: Rights, path: str) -> Callable[..., Screen]:
    """The page at that route for someone who is no owner, or else a refusal."""
    show, needed = PAGES.get(path, (_home, ("owner",)))
    rights.require(*needed)

    def screened(context: PageContext, **names: str) -> Screen:
        screen = show(context, **names)
        return Screen(screen.template, **{k: _within(rights, v) for k, v in screen.values.items()})

    return screened


def _within(rights: Rights, value: object) -> object:
    """A page's value, without the views that the visitor may not see."""
    match value:
        case None | str() | int():
            return value
        case list():
            return [it for item in value if (it := _within(rights, item)) is not None]
        case tuple():
            parts = tuple(_within(rights, item) for item in value)
            return None if None in parts else parts
        case dict():
            return {k: it for k, item in value.items() if (it := _within(rights, item)) is not None}
        case Live():
            turn = shown(rights, value.turn)
            return turn and Live(turn, value.text, trouble="")
    return shown(rights, value)
