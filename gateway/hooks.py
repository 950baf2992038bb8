"""To be filled."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from .site import Site


def mount(app: web.Application) -> None:
    pass


@asynccontextmanager
async def running(site: Site) -> AsyncIterator[None]:
    yield
