"""Registers the subject of tickets, tags and Delegations."""

from ..assignments.facts import RequestSent
from ..conversations.facts import MessageSent
from ..kernel.subject import Subject
from .cases import (
    CloseTicket,
    CommentOnTicket,
    CreateTicket,
    EditTicket,
    RelateTickets,
    ReopenTicket,
    SetCondition,
    SetTags,
    comment_with_message,
)
from .delegations import AnswerDelegation, Delegate, ReleaseDelegation, UpdateDelegation
from .erasure import text_seqs
from .facts import (
    AssignmentBound,
    ConditionAwaited,
    ConditionSet,
    DelegateWoken,
    DelegationAnswered,
    DelegationReleased,
    DelegationUpdated,
    TagDeleted,
    TagNamed,
    TicketClosed,
    TicketCommented,
    TicketCreated,
    TicketDelegated,
    TicketEdited,
    TicketReopened,
    TicketsRelated,
    TicketTagged,
)
from .rows import BINDINGS, DELEGATIONS, TAG_NAMES, TAGS, TICKET_NUMBERS, TICKETS
from .search_index import POSTINGS
from .start_fence import check_the_fence
from .tags import CreateTag, DeleteTag, RenameTag

SUBJECT = Subject(
    facts=[
        TicketCreated,
        TicketEdited,
        TicketClosed,
        TicketReopened,
        ConditionSet,
        ConditionAwaited,
        TicketTagged,
        TicketsRelated,
        TicketCommented,
        TicketDelegated,
        DelegationUpdated,
        DelegationAnswered,
        DelegationReleased,
        DelegateWoken,
        AssignmentBound,
        TagNamed,
        TagDeleted,
    ],
    tables=[TICKETS, TICKET_NUMBERS, TAGS, TAG_NAMES, DELEGATIONS, BINDINGS, POSTINGS],
    reactions=[(MessageSent, comment_with_message), (RequestSent, check_the_fence)],
    other_texts=text_seqs,
    operations=[
        CreateTicket,
        EditTicket,
        CloseTicket,
        ReopenTicket,
        SetCondition,
        SetTags,
        RelateTickets,
        CommentOnTicket,
        Delegate,
        UpdateDelegation,
        AnswerDelegation,
        ReleaseDelegation,
        CreateTag,
        RenameTag,
        DeleteTag,
    ],
)
