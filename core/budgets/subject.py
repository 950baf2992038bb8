"""Registers the subject of daily budgets."""

from ..kernel.subject import Subject
from .facts import BudgetSpent
from .rows import DAYS

SUBJECT = Subject(
    facts=[BudgetSpent],
    tables=[DAYS],
)
