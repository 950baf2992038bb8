"""Rule 37, for reads: what others than an owner are shown. A view not named here is withheld."""

from typing import TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from ..approvals.views import ApprovalView
from ..assignments.views import AssignmentView
from ..bots.views import BotView
from ..conversations.facts import MessageSent
from ..conversations.rules import Reset
from ..conversations.views import MessageView, NoteView
from ..kernel.reader import Reader
from ..outbox.content import BRIEF
from ..sources.facts import FileStored, SourceAdmitted
from ..sources.files import MAX_FILES, RECORDS_PER_FILE
from ..sources.views import SourceView
from ..tickets.views import DelegationView, RelationView, TagView, TicketEventView, TicketView
from ..tickets.vocabulary import ticket_in
from ..turns.views import TurnView
from .rights import Rights
from .rows import PersonRole, Right

V = TypeVar("V")

# The Host's account of a fault holds URLs, paths and advice that are for owners alone.
WITHHELD = "an owner can see why"


class OwnRights(Struct, frozen=True):
    name: str
    role: PersonRole | None
    rights: list[Right]
    bots: list[str]
    trusted: bool
    conversation: str


def show_rights(rights: Rights) -> OwnRights:
    caller = rights.caller
    return OwnRights(
        name=caller.name,
        role=rights.role,
        rights=sorted(rights.held),
        bots=list(rights.bots),
        trusted=caller.trusted,
        conversation=caller.own_conversation,
    )


def shown(rights: Rights, view: V) -> V | None:
    """The view as this caller may see it, or None if they may not."""
    if rights.is_owner:
        return view
    return cast(V, _without_owners_parts(view)) if _may_see(rights, view) else None


def _may_see(rights: Rights, view: object) -> bool:
    match view:
        case OwnRights():
            return view.name == rights.caller.name
        case BotView():
            return type(view) is BotView and rights.has("states") and rights.has_bot(view.name)
        case SourceView(kind="event"):
            is_theirs = view.sender == rights.caller.name
            return is_theirs and rights.has("events") and rights.has_bot(view.bot)
        case SourceView():
            return rights.owns(view.bot, view.conversation) or _wrote(rights, view)
        case AssignmentView() if ticket_in(view.conversation):
            return rights.has("read_tickets")
        case MessageView() | TurnView() | AssignmentView() | Reset():
            return rights.owns(view.bot, view.conversation)
        case NoteView(conversation=str(conversation)):
            return rights.owns(view.bot, conversation)
        case ApprovalView():
            return rights.has("approvals") and rights.has_bot(view.bot)
        case TicketView() | DelegationView() | TicketEventView() | TagView() | RelationView():
            return rights.has("read_tickets")
    return False


def _wrote(rights: Rights, source: SourceView) -> bool:
    """A person's message stays theirs when it came by a chat, or Policy has routed it away."""
    is_theirs = (source.author, source.sender) == ("human", rights.caller.name)
    return is_theirs and rights.has("messages") and rights.has_bot(source.bot)


def _without_owners_parts(view: object) -> object:
    match view:
        case TurnView(state="stopped"):
            return view
        case SourceView(kind="notice"):
            return replace(view, text=WITHHELD)
        case BotView(state="held") | TurnView(reason=str()):
            return replace(view, reason=WITHHELD)
        case MessageView(for_owners=True):
            return replace(view, text=BRIEF, file_ids=[])
        case ApprovalView():
            return replace(view, offers={k: v for k, v in view.offers.items() if k != "always"})
        case DelegationView(failure=str()):
            return replace(view, failure=WITHHELD)
        case TicketView(delegation=DelegationView(failure=str()) as held):
            return replace(view, delegation=replace(held, failure=WITHHELD))
    return view


def may_read_file(reader: Reader, rights: Rights, seq: int) -> bool:
    """A file is read by those who may read the message that brought it, whose Fact follows it."""
    if rights.is_owner:
        return True
    last = min(seq + MAX_FILES * RECORDS_PER_FILE, reader.last_seq())
    for later in range(seq, last + 1, RECORDS_PER_FILE):
        fact = reader.record(later).fact
        if isinstance(fact, FileStored):
            continue
        if isinstance(fact, MessageSent):
            is_message = fact.author == "bot"
        elif isinstance(fact, SourceAdmitted):
            is_message = fact.origin.kind == "message"
        else:
            break
        place = fact.place(reader)
        return is_message and seq in fact.files and rights.owns(place.bot, place.conversation)
    return False
