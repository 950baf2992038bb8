"""Showing the outside that the Host can record: `/healthz`, and the optional ping."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import aiohttp
from aiohttp import web

from .. import __version__
from ..config.ping import url_of
from ..core.settings.upkeep import Ping
from .guard import json_response
from .site import SITE, Reloaded, Site
from .tasks import in_background

log = logging.getLogger(__name__)

PING_TIMEOUT_SECONDS = 10


def trouble(site: Site) -> str:
    """Why the Host cannot record now, or nothing."""
    if site.cluster:
        if (why := site.cluster.trouble()) or site.role == "standby":
            return why
    elif not site.ingress.is_open:
        return "the Host is stopping"
    if site.actors.progress.is_hung():
        return "the Host's disk does not answer"
    return "" if site.actors.has_room() else "the Host's disk is full"


async def get_health(request: web.Request) -> web.Response:
    why = trouble(request.app[SITE])
    response = json_response({"ok": False, "reason": why} if why else {"ok": True})
    response.set_status(503 if why else 200)
    return response


async def _ping(settings: Ping) -> str:
    """Gives what went wrong. That never has the URL in it, since a ping's URL is a secret."""
    if not (url := url_of(settings)):
        return f"{settings.url_env} is not set"
    timeout = aiohttp.ClientTimeout(total=PING_TIMEOUT_SECONDS)
    try:
        async with (
            aiohttp.ClientSession(timeout=timeout, trust_env=True) as session,
            session.get(url, headers={"User-Agent": f"wakeful/{__version__}"}) as response,
        ):
            return "" if response.ok else f"the answer was {response.status}"
    except (aiohttp.ClientError, OSError, ValueError) as error:
        return type(error).__name__


async def _keep_pinging(site: Site, reloaded: asyncio.Event) -> None:
    last_failure = ""
    while True:
        reloaded.clear()
        settings = site.home.settings.ping
        if settings and not trouble(site):
            failure = await _ping(settings)
            if failure and failure != last_failure:
                log.warning("the ping failed: %s", failure)
            last_failure = failure
        with suppress(TimeoutError):
            async with asyncio.timeout(settings.every_seconds if settings else None):
                await reloaded.wait()


@asynccontextmanager
async def running(site: Site) -> AsyncIterator[None]:
    reloaded = asyncio.Event()
    async with in_background(_keep_pinging(site, reloaded)):
        with site.event_bus.listening(Reloaded, lambda _: reloaded.set()):
            yield
