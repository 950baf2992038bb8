"""The settings of a budget."""

from typing import Annotated

from msgspec import Meta

from ..settings.section import Section
from .prices import Price


class HostBudget(Section, frozen=True):
    """The daily budget of all bots together."""

    tokens_per_day: Annotated[int, Meta(ge=0)] | None = None
    money_per_day: Price | None = None


class Budget(Section, frozen=True):
    tokens_per_day: Annotated[int, Meta(ge=0)] = 10_000_000
    money_per_day: Price | None = None
