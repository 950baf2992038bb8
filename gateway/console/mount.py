"""To be filled."""

from aiohttp import web


def mount(app: web.Application) -> None:
    pass
