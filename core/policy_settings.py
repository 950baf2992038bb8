"""The settings of a Policy rule."""

from .section import Count, Name, Seconds, Section
from .words import Kind, Wake


class Match(Section, frozen=True):
    kind: Kind | None = None
    topic: str | None = None


class After(Section, frozen=True):
    count: Count = 20
    seconds: Seconds = 600


class Rule(Section, frozen=True):
    name: Name
    wake: Wake
    match: Match = Match()
    after: After | None = None
