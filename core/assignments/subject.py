"""Registers the subject of Assignments and their slots."""

from ..kernel.subject import Subject
from .facts import AssignmentCreated, AssignmentStopped, RequestSent, SlotWishSet
from .rows import ASSIGNMENTS, SLOT_WISHES

SUBJECT = Subject(
    facts=[AssignmentCreated, RequestSent, AssignmentStopped, SlotWishSet],
    tables=[ASSIGNMENTS, SLOT_WISHES],
)
