"""Watches as people and programs see them."""

from datetime import datetime

from msgspec import Struct

from ..kernel import ids
from ..kernel.reader import Reader
from ..kernel.times import moment, moment_or_none
from .rows import WATCHES, Watched, WatchState, wording_of
from .settings import WatchKind


class WatchView(Struct, frozen=True):
    id: str
    bot: str
    conversation: str
    # Null if the bot set it.
    name: str | None
    kind: WatchKind
    target: str
    text: str
    state: WatchState
    cron: str | None
    every_seconds: float | None
    timezone: str
    trusted: bool
    set_at: datetime
    # Whether a first look has succeeded, with which later ones are compared.
    has_baseline: bool
    changed_at: datetime | None
    # Why its looks fail, until one succeeds.
    error: str | None


def show_watch(reader: Reader, row: Watched) -> WatchView:
    plan, wording = row.plan, wording_of(reader, row.id)
    return WatchView(
        id=ids.public(WATCHES.prefix, row.id),
        bot=plan.bot,
        conversation=plan.conversation,
        name=plan.name or None,
        kind=plan.kind,
        target=wording.target,
        text=wording.text,
        state=row.state,
        cron=plan.timing.cron or None,
        every_seconds=plan.timing.every_seconds or None,
        timezone=plan.timing.timezone,
        trusted=plan.trusted,
        set_at=moment(row.set_at),
        has_baseline=bool(row.digest),
        changed_at=moment_or_none(row.changed_at),
        error=reader.text(row.failure) if row.failure else None,
    )
