"""Every route of the API. A new module of routes takes an import and a line here."""

from . import (
    alerts,
    approvals,
    assignments,
    bots,
    conversations,
    inspector,
    login,
    merge_requests,
    notes,
    outbox,
    people,
    schedules,
    sources,
    status,
    tickets,
    turns,
    upkeep,
    watches,
)

# aiohttp tries the paths under `/v1/bots/` in this order, so admissions come first.
ROUTES = (
    *sources.ROUTES,
    *turns.ROUTES,
    *assignments.ROUTES,
    *approvals.ROUTES,
    *conversations.ROUTES,
    *bots.ROUTES,
    *notes.ROUTES,
    *tickets.ROUTES,
    *merge_requests.ROUTES,
    *schedules.ROUTES,
    *watches.ROUTES,
    *outbox.ROUTES,
    *alerts.ROUTES,
    *status.ROUTES,
    *upkeep.ROUTES,
    *inspector.ROUTES,
    *people.ROUTES,
    *login.ROUTES,
)
