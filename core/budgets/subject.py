"""What this subject registers."""

from ..kernel.subject import Subject
from .facts import BudgetSpent
from .rows import DAYS

SUBJECT = Subject(
    facts=[BudgetSpent],
    tables=[DAYS],
)
