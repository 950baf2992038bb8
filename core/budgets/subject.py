"""Registers the subject of daily budgets."""

from ..kernel.subject import Subject
from .days import BudgetDaySetBack, set_day_back
from .facts import BudgetSpent
from .rows import DAYS

SUBJECT = Subject(
    facts=[BudgetDaySetBack, BudgetSpent],
    tables=[DAYS],
    on_configure=set_day_back,
)
