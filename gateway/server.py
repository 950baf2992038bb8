"""Listening on an address, and serving an application there."""

import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError

from ..core.errors import Mistake
from ..core.settings.host import host_and_port
from .guard import guard
from .site import SITE, Closing

BACKLOG = 1024
CLOSE_SECONDS = 2
# An idle connection is closed after this long. It is longer than proxies keep theirs open.
IDLE_SECONDS = 150


def _is_our_fault(record: logging.LogRecord) -> bool:
    """Keep malformed requests out of the log, since their errors quote headers with secrets."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


_log = logging.getLogger(__name__)
_log.addFilter(_is_our_fault)


def bind(address: str, setting: str) -> socket.socket:
    """Take the port. The Host does this before any work, so a taken port leaves no trace."""
    host, port = host_and_port(address)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        message = (
            f"cannot listen on {address}: {error.strerror}. Change `{setting}` in wakeful.yaml."
        )
        raise Mistake(message) from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@asynccontextmanager
async def serving(
    app: web.Application, listener: socket.socket, idle_seconds: float = IDLE_SECONDS
) -> AsyncIterator[None]:
    runner = web.AppRunner(
        app,
        logger=_log,
        access_log=None,
        shutdown_timeout=CLOSE_SECONDS,
        keepalive_timeout=idle_seconds,
    )
    await runner.setup()
    server: Any = runner.server
    site, handler = app[SITE], server.request_handler
    if site.cluster:
        handler = partial(site.cluster.serve, site, listener is site.hooks_listener, handler)
    server.request_handler = partial(guard, site, handler)
    try:
        await web.SockSite(runner, listener, backlog=BACKLOG).start()
        yield
    finally:
        site.event_bus.publish(Closing())
        await runner.cleanup()
