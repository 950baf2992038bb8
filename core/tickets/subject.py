"""What this subject registers."""

from ..assignments.facts import RequestSent
from ..conversations.facts import MessageSent
from ..kernel.subject import Subject
from .cases import comment_with_message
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
)
