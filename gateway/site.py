"""The running Host, as the ways in and out see it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from socket import socket

from aiohttp import web

from ..actors.event_bus import EventBus
from ..actors.ingress import Ingress
from ..actors.system import ActorSystem
from ..core.kernel.reader import Disk
from ..core.kernel.record import Effect
from ..core.settings.home import Home
from ..core.settings.profile import Profile
from .upkeep.compaction import Compactor
from .upkeep.room import RoomMeter


class Reloaded(Effect, frozen=True):
    """Published on the EventBus once edited settings are in force."""


class Closing(Effect, frozen=True):
    """Published on the EventBus when the Host stops serving, so that open streams end."""


@dataclass
class Site:
    actors: ActorSystem
    token: str
    # Raises Mistake, and keeps the last good settings, if the home's files are bad.
    reload: Callable[[], Awaitable[None]]
    # Where the Host listens; empty if it does not.
    url: str = ""
    # Bound to `hooks_listen`, if that is set.
    hooks_listener: socket | None = None

    @property
    def home(self) -> Home:
        return self.actors.setup.home

    @property
    def ingress(self) -> Ingress:
        return self.actors.ingress

    @property
    def event_bus(self) -> EventBus:
        return self.actors.event_bus

    @property
    def disk(self) -> Disk:
        return self.actors.store

    @property
    def public_url(self) -> str:
        return (self.home.settings.public_url or self.url).rstrip("/")

    @cached_property
    def compactor(self) -> Compactor:
        return Compactor(self.actors)

    @cached_property
    def room(self) -> RoomMeter:
        return RoomMeter()

    def profile(self, bot: str) -> Profile:
        return self.home.profile(bot)


SITE = web.AppKey("site", Site)
