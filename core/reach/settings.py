"""The settings of webhooks and schedules."""

from ..section import Section


class Hook(Section, frozen=True):
    """A webhook."""


class Schedule(Section, frozen=True):
    """A schedule."""
