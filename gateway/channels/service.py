"""To be filled."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ..site import Site


@asynccontextmanager
async def running(site: Site) -> AsyncIterator[None]:
    yield
