"""The running Host, as the ways in and out see it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from socket import socket

from aiohttp import web

from ..actors.cast import Cast
from ..actors.door import Door
from ..actors.feed import Feed
from ..core.home import Home
from ..core.record import Effect
from ..core.settings import Profile
from ..core.view import Disk


class Reloaded(Effect, frozen=True):
    """Published on the Feed once edited settings are in force."""


class Closing(Effect, frozen=True):
    """Published on the Feed when the Host stops serving, so that open streams end."""


@dataclass
class Site:
    cast: Cast
    token: str
    # Raises Mistake, and keeps the last good settings, if the home's files are bad.
    reload: Callable[[], Awaitable[None]]
    # Where the Host listens; empty if it does not.
    url: str = ""
    # Bound to `hooks_listen`, if that is set.
    hooks_listener: socket | None = None

    @property
    def home(self) -> Home:
        return self.cast.setup.home

    @property
    def door(self) -> Door:
        return self.cast.door

    @property
    def feed(self) -> Feed:
        return self.cast.feed

    @property
    def disk(self) -> Disk:
        return self.cast.store

    @property
    def public_url(self) -> str:
        return (self.home.settings.public_url or self.url).rstrip("/")

    def profile(self, bot: str) -> Profile:
        return self.home.profile(bot)


SITE = web.AppKey("site", Site)
