"""The HTTP application: the API, and the other parts that answer on its address."""

from aiohttp import web

from . import metrics
from .api import (
    approvals,
    assignments,
    bots,
    conversations,
    events,
    inspector,
    outbox,
    schedules,
    sources,
    status,
    tickets,
    turns,
)
from .api.route_cache import ROUTE_CACHE, RouteCache
from .api.routing import ROUTES
from .console import routes as console
from .guard import json_response
from .site import SITE, Site
from .webhooks import routes as webhooks

# Importing one registers its routes.
API = (
    sources,
    turns,
    assignments,
    approvals,
    conversations,
    bots,
    tickets,
    schedules,
    outbox,
    status,
    inspector,
)


async def _health(request: web.Request) -> web.Response:
    return json_response({"ok": True})


async def _openapi(request: web.Request) -> web.Response:
    from .api.openapi import document

    return json_response(document())


def make_app(site: Site) -> web.Application:
    app = web.Application()
    app[SITE] = site
    route_cache = app[ROUTE_CACHE] = RouteCache(site)
    for route in ROUTES:
        app.router.add_route(route.method, route.path, route_cache.handler_for(route))
    app.router.add_get("/v1/events", events.get_events, allow_head=False)
    app.router.add_get("/v1/openapi.json", _openapi)
    app.router.add_get("/healthz", _health)
    for part in (webhooks, metrics, console):
        part.mount(app)
    return app
