"""The HTTP application: the API, and the other parts that answer on its address."""

from functools import partial

from aiohttp import web

from . import metrics
from .api import events
from .api.route_table import ROUTES
from .console import routes as console
from .guard import json_response
from .health import get_health
from .site import SITE, Site
from .webhooks import routes as webhooks


async def _openapi(request: web.Request) -> web.Response:
    from .api.openapi import document

    return json_response(document())


def make_app(site: Site) -> web.Application:
    app = web.Application()
    app[SITE] = site
    for route in ROUTES:
        app.router.add_route(route.method, route.path, partial(route.serve, site))
    app.router.add_get("/v1/events", events.get_events, allow_head=False)
    app.router.add_get("/v1/openapi.json", _openapi)
    app.router.add_get("/healthz", get_health)
    for part in (webhooks, metrics, console):
        part.mount(app)
    return app
