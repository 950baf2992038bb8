"""Routes for Alerts."""

from typing import get_args

from ...core.alerts.rows import ALERTS, AlertState, alerts_index
from ...core.alerts.views import AlertView, show_alert
from ...core.kernel.reader import Disk
from .routing import Page, Paging, Routes, page

ROUTES = Routes()


class InAlertState(Paging, frozen=True):
    state: AlertState | None = None


@ROUTES.get("/v1/alerts")
def list_alerts(reader: Disk, query: InAlertState) -> Page[AlertView]:
    """List the Alerts: one for each cause that needs, or needed, a person."""
    states = [query.state] if query.state else get_args(AlertState)
    indexes = [alerts_index(state) for state in states]
    return page(reader, indexes, query, lambda id: show_alert(reader, reader.need(ALERTS, id)))


@ROUTES.get("/v1/alerts/{id}")
def get_alert(reader: Disk, id: str) -> AlertView:
    """Show an Alert."""
    return show_alert(reader, reader.find(ALERTS, id))
