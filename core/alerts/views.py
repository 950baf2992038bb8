"""Alerts as people and programs see them."""

from datetime import datetime

from msgspec import Struct

from ..kernel import ids
from ..kernel.reader import Reader
from ..kernel.times import moment, moment_or_none
from .rows import ALERTS, Alert, AlertState


class AlertView(Struct, frozen=True):
    id: str
    state: AlertState
    text: str
    count: int
    cause: str
    bot: str | None
    opened_at: datetime
    raised_at: datetime
    cleared_at: datetime | None


def headline_of(reader: Reader, alert: Alert) -> str:
    return reader.text(alert.text).partition("\n\n")[0]


def text_of(reader: Reader, alert: Alert, with_detail: bool = True) -> str:
    """What is wrong, then the detail unless that has been erased, then what to do."""
    headline, _, advice = reader.text(alert.text).partition("\n\n")
    detail = reader.record(alert.detail).text if alert.detail and with_detail else ""
    return "\n\n".join(filter(None, (headline, detail, advice)))


def show_alert(reader: Reader, alert: Alert) -> AlertView:
    return AlertView(
        id=ids.public(ALERTS.prefix, alert.id),
        state=alert.state,
        text=text_of(reader, alert),
        count=alert.count,
        cause=alert.cause,
        bot=alert.bot or None,
        opened_at=moment(alert.opened_at),
        raised_at=moment(alert.raised_at),
        cleared_at=moment_or_none(alert.cleared_at),
    )
