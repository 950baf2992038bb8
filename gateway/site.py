"""The running Host, as the ways in and out see it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from socket import socket
from typing import Literal, Protocol

from aiohttp import web
from aiohttp.typedefs import Handler

from ..actors.event_bus import EventBus
from ..actors.ingress import Ingress
from ..actors.system import ActorSystem
from ..core.kernel.reader import Disk
from ..core.kernel.record import Effect
from ..core.settings.home import Home
from ..core.settings.profile import Profile
from ..tools.sharing import Sharing
from .upkeep.compaction import Compactor
from .upkeep.room import RoomMeter


class Reloaded(Effect, frozen=True):
    """Published on the EventBus once edited settings are in force."""


class Closing(Effect, frozen=True):
    """Published on the EventBus when the Host stops serving, so that open streams end."""


Role = Literal["leader", "standby"]


class Cluster(Protocol):
    """The Hosts that share a journal in PostgreSQL, as one of them sees them."""

    @property
    def role(self) -> Role: ...

    @property
    def sharing(self) -> Sharing: ...

    def trouble(self) -> str:
        """Why this Host can neither record a change nor pass one on, or nothing."""

    async def hand_over(self) -> str:
        """Have a standby lead, and give its URL."""

    async def serve(
        self, site: "Site", for_hooks: bool, handler: Handler, request: web.Request
    ) -> web.StreamResponse:
        """Answer a request with `handler`, or have the leader answer it."""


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
    # None unless the journal is in PostgreSQL.
    cluster: Cluster | None = None

    @property
    def role(self) -> Role:
        return self.cluster.role if self.cluster else "leader"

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
