"""Routes that ask the journal why, what was spent, and which rule takes a Source."""

from datetime import UTC, date, datetime, time
from typing import Annotated, cast, get_args

from msgspec import Meta

from ...core.kernel.reader import Disk
from ...core.sources.tables import SOURCES
from ...inspector.policy_trial import Described, PolicyTrial, recorded_trial, trial
from ...inspector.usage import By, Spending, spending
from ...inspector.why import Why, why
from ..site import Site
from .routing import Query, Routes

ROUTES = Routes()

_ANY_BY = f"({'|'.join(get_args(By))})"


@ROUTES.get("/v1/why/{id}", in_thread=True)
def get_why(site: Site, reader: Disk, id: str) -> Why:
    """Give the chain of causes of anything that has an id, or of a Fact by its `seq`."""
    return why(reader, id, site.home, site.actors.now())


class Grouping(Query, frozen=True):
    by: Annotated[str, Meta(pattern=f"^{_ANY_BY}(,{_ANY_BY}){{0,4}}$")] = "bot"
    since: date | None = None
    bot: str = ""


@ROUTES.get("/v1/usage", in_thread=True)
def get_usage(site: Site, query: Grouping) -> Spending:
    """Add up tokens and money, from the start of the UTC day `since`."""
    since = datetime.combine(query.since, time(), UTC).timestamp() if query.since else 0
    # Not in one snapshot: a long read would keep the journal from reusing its pages.
    return spending(site.disk, cast(list[By], query.by.strip().split(",")), since, query.bot)


@ROUTES.get("/v1/bots/{bot}/policy/test")
def test_policy(site: Site, bot: str, query: Described) -> PolicyTrial:
    """Say which rule would take such a Source now. Nothing is admitted."""
    return trial(site.profile(bot).policy, query.arrival(bot, site.actors.now()))


@ROUTES.get("/v1/sources/{id}/policy", in_thread=True)
def test_policy_on_source(site: Site, reader: Disk, id: str) -> PolicyTrial:
    """Say which of today's rules would take a recorded Source."""
    source = reader.find(SOURCES, id)
    return recorded_trial(reader, site.profile(source.origin.bot).policy, reader.record(source.id))
