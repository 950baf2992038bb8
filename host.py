"""The Host: starts its parts in order, and stops them in reverse."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import partial
from socket import socket

from .actors.system import ActorSystem
from .core.alerts.connections import NoteConnection
from .core.erasure.forgetting import Erased
from .core.errors import Mistake
from .core.model_calls.settings import ModelSettings
from .core.settings.home import Home
from .gateway import activity_log, git_jobs, health, revisions, watches
from .gateway.app import make_app
from .gateway.channels import service as channels
from .gateway.forges import service as forges
from .gateway.loading import load as load
from .gateway.server import bind, serving, url_of
from .gateway.site import Reloaded, Site
from .gateway.token import advertise, token_for
from .gateway.upkeep import service as upkeep
from .gateway.webhooks import routes as webhooks
from .models.base import Model
from .models.connect import connect as connect_to_provider
from .models.pool import Connect
from .models.window import Windows
from .store.copy_mark import refuse_a_copy
from .store.journal import Store, journal_folder
from .store.lock import owning
from .tools.builtin.outputs import remove_forgotten
from .tools.kits import Found, Kits
from .tools.mcp.tools import McpServers

log = logging.getLogger(__name__)

Service = Callable[[Site], AbstractAsyncContextManager[object]]

# These services run beside the actors, from when those have started until they stop.
SERVICES: tuple[Service, ...] = (
    activity_log.running,
    channels.running,
    webhooks.running,
    git_jobs.running,
    forges.running,
    watches.running,
    revisions.running,
    lambda site: upkeep.running(site.actors, site.compactor),
    health.running,
)


class Host:
    def __init__(
        self,
        home: Home,
        *,
        connect: Connect = connect_to_provider,
        now: Callable[[], float] = time.time,
    ) -> None:
        self._home = home
        self._found = Found(home)
        self._connect = connect
        self._now = now
        self._mcp = McpServers(self._reconfigure, self._note_server)
        self._windows = Windows(self._reconfigure)
        self._reloading = asyncio.Lock()
        self._actors: ActorSystem | None = None

    @asynccontextmanager
    async def running(self, paused: bool = False, listen: bool = True) -> AsyncIterator[Site]:
        home = self._home
        async with AsyncExitStack() as parts:
            parts.enter_context(owning(home.path))
            listener = parts.enter_context(bind(home.settings.listen, "listen")) if listen else None
            address = home.settings.hooks_listen
            for_hooks = parts.enter_context(bind(address, "hooks_listen")) if address else None
            # A Turn that is owed starts at once, and would otherwise read these on the loop.
            await asyncio.to_thread(self._found.find_all)
            if home.settings.journal:
                yield await self._join(parts, listener, for_hooks, paused)
                return
            refuse_a_copy(journal_folder(home.path))
            store = parts.enter_context(Store(journal_folder(home.path), writable=True))
            parts.push_async_callback(self._mcp.close)
            self._mcp.configure(home)
            actors = ActorSystem(store, self._kits(), self._connected, self._now)
            site = self._site(actors, token_for(home.data), listener, for_hooks)
            await self._start_work(parts, site, SERVICES, paused)
            await self._listen(parts, site, listener)
            parts.push_async_callback(actors.finish)
            yield site

    def _site(
        self, actors: ActorSystem, token: str, listener: socket | None, for_hooks: socket | None
    ) -> Site:
        url = url_of(listener) if listener else ""
        return Site(actors, token=token, reload=self.reload, url=url, hooks_listener=for_hooks)

    async def _start_work(
        self, parts: AsyncExitStack, site: Site, services: Iterable[Service], paused: bool
    ) -> None:
        actors, path = site.actors, self._home.path
        await parts.enter_async_context(actors.running())
        self._actors = actors
        remove_forgotten(path, actors.store)
        parts.enter_context(
            actors.event_bus.listening(Erased, lambda _: remove_forgotten(path, actors.store))
        )
        await actors.begin(paused)
        self._mcp.report_health()
        for service in services:
            await parts.enter_async_context(service(site))

    async def _listen(self, parts: AsyncExitStack, site: Site, listener: socket | None) -> None:
        if listener:
            try:
                advertise(self._home.data, site.url)
            except OSError:
                # Commands must find a Host that starts on a full disk.
                with site.actors.reserve.lent():
                    advertise(self._home.data, site.url)
            await parts.enter_async_context(serving(make_app(site), listener))

    async def _join(
        self, parts: AsyncExitStack, listener: socket | None, for_hooks: socket | None, paused: bool
    ) -> Site:
        """With the journal in PostgreSQL the Host listens all along, and works while it leads."""
        from .actors.replicated import ReplicatedActors
        from .gateway.cluster import drafts, joining, relay
        from .gateway.cluster import upkeep as standby_upkeep
        from .gateway.cluster.member import Member
        from .gateway.cluster.shared import Shared

        journal, store, token = parts.enter_context(joining.opened(self._home))
        self._actors = actors = ReplicatedActors(store, self._kits(), self._connected, self._now)
        parts.callback(lambda: actors.lag.stop())
        site = self._site(actors, token, listener, for_hooks)
        actors.remove_erased_files()
        actors.sharing = shared = Shared(actors, journal, lambda: self._home, self.reload)
        await parts.enter_async_context(shared.running())

        @asynccontextmanager
        async def leading() -> AsyncIterator[None]:
            async with AsyncExitStack() as work:
                await work.enter_async_context(shared.leading())
                self._mcp = McpServers(self._reconfigure, self._note_server)
                work.push_async_callback(self._mcp.close)
                self._mcp.configure(self._home)
                actors.setup = self._kits()
                services = (it for it in SERVICES if it is not webhooks.running)
                await self._start_work(work, site, services, paused)
                yield

        candidate = partial(joining.candidate, site, journal, listener)
        member = Member(actors, journal, candidate, leading, partial(standby_upkeep.running, site))
        session = await parts.enter_async_context(relay.new_session())
        site.cluster = relay.Relay(member, session, shared)
        await parts.enter_async_context(member.running())
        await parts.enter_async_context(drafts.receiving(site, member, session))
        if paused:
            await joining.pause_the_home(site, member, session)
            # A later takeover must not undo `wakeful resume`.
            paused = False
        await parts.enter_async_context(webhooks.running(site))
        await self._listen(parts, site, listener)
        # It hands over while it still listens, so that the requests which it holds are passed on.
        parts.push_async_callback(member.leave)
        return site

    async def reload(self) -> None:
        async with self._reloading:
            assert self._actors
            home = await asyncio.to_thread(load, self._home.path)
            for setting in ("listen", "hooks_listen", "journal"):
                if getattr(home.settings, setting) != getattr(self._home.settings, setting):
                    raise Mistake(f"`{setting}` has changed, which takes a restart of the Host.")
            found = Found(home)
            await asyncio.to_thread(found.find_all)
            self._home, self._found = home, found
            # A standby runs no MCP server.
            if self._actors.ingress.is_open:
                self._mcp.configure(home)
            self._windows.ask_again()
            await self._actors.unless_stuck(self._actors.configure(self._kits()))
            self._actors.event_bus.publish(Reloaded())
            log.info("reloaded %s", home.path)

    def _connected(self, settings: ModelSettings) -> Model:
        return self._windows.watching(self._connect(settings), settings)

    def _note_server(self, bot: str, name: str, is_down: bool) -> None:
        if self._actors and self._actors.ingress.is_open:
            self._actors.ingress.tell(NoteConnection("mcp", bot, name, is_down))

    def _kits(self) -> Kits:
        return Kits(self._windows.fitted(self._home), self._mcp, self._found)

    def _reconfigure(self) -> None:
        """Rebuild the Setup after an MCP server lists its tools or a model's context window is
        learned."""
        if self._actors and self._actors.ingress.is_open:
            self._actors.configure(self._kits())
