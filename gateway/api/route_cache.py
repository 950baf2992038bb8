"""Remembers which route a path led to, which spares each admission aiohttp's routing."""

from collections.abc import Awaitable
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler

from ..site import Site
from .routing import Route

MAX_PATHS = 4096


class RouteCache:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._known: dict[tuple[str, str], Handler] = {}

    def handler_for(self, route: Route) -> Handler:
        """For aiohttp's router."""

        async def handle(request: web.Request) -> web.StreamResponse:
            handler = partial(route.serve, self._site, dict(request.match_info))
            response = await handler(request)
            if len(self._known) >= MAX_PATHS:
                self._known.clear()
            self._known[request.method, request.raw_path] = handler
            return response

        return handle

    def take(self, router: Handler, request: web.Request) -> Awaitable[web.StreamResponse]:
        handler = self._known.get((request.method, request.raw_path))
        # Only the router answers `Expect: 100-continue`.
        return (router if handler is None or "Expect" in request.headers else handler)(request)


ROUTE_CACHE = web.AppKey("shortcuts", RouteCache)
