"""A real Host in a thread of the test's process, on a loopback chat server."""

import asyncio
import threading
from concurrent.futures import Future

from support.daemon import until
from support.rig import write_home
from support.servers.mail import MailServer
from support.servers.slack import SlackServer
from support.servers.telegram import TelegramServer

from wakeful.core.approvals.rows import APPROVALS
from wakeful.core.approvals.views import show_approval
from wakeful.core.outbox.facts import DeliveryQueued
from wakeful.core.outbox.rows import DELIVERIES
from wakeful.core.outbox.views import show_delivery
from wakeful.core.sources.tables import SOURCES
from wakeful.core.sources.views import show_source
from wakeful.host import Host, load
from wakeful.models.scripted import ScriptedModel, say

SERVERS = TelegramServer, SlackServer
EVERY_SERVER = *SERVERS, MailServer
QUICK = {"retry": {"first_seconds": 0.05, "max_seconds": 0.2}, "shutdown_seconds": 2}


def profile_on(server, **changes):
    people = {"owners": [server.owner], "senders": [server.guest]}
    if isinstance(server, SERVERS):
        people |= {"approvers": [server.approver], "chats": [server.group]}
    channel = server.settings() | people | changes
    return {"channels": {server.name: channel}}


def deliveries(disk):
    ids = [it.seq for it in disk.history() if isinstance(it.fact, DeliveryQueued)]
    return [show_delivery(disk, disk.need(DELIVERIES, id)) for id in ids]


class ChatHost:
    def __init__(self, path, server):
        self.path, self.server, self._thread = path, server, None
        self.script, self.asks = lambda ask: say("noted"), []
        self.configure()

    def configure(self, profile=None, **channel):
        write_home(self.path, QUICK, ada=profile_on(self.server, **channel) | (profile or {}))
        if self._thread:
            self.run(self.site.reload)

    def start(self, connects=True):
        started, self.server.socket = Future(), None
        self._thread = threading.Thread(target=lambda: asyncio.run(self._live(started)))
        self._thread.start()
        started.result(30)
        if connects and self.server.name == "slack":
            until(lambda: self.server.socket is not None and self.facts("channel_read"), seconds=20)
        if connects and self.server.name == "email":
            until(lambda: self.facts("cursor_moved"), seconds=20)
        return self

    async def _live(self, started):
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        model = ScriptedModel(lambda ask: self.asks.append(ask) or self.script(ask))
        try:
            host = Host(load(self.path), connect=lambda _: model)
            async with host.running(listen=False) as self.site:
                started.set_result(None)
                await self._stopping.wait()
        except Exception as error:
            started.set_exception(error)

    def stop(self):
        if self._thread:
            self._loop.call_soon_threadsafe(self._stopping.set)
            self._thread.join(30)
            assert not self._thread.is_alive(), "the Host did not stop"
            self._thread = None

    def run(self, start):
        async def finish():
            return await start()

        return asyncio.run_coroutine_threadsafe(finish(), self._loop).result(30)

    def facts(self, type):
        return [record for record in self.site.disk.history() if record.type == type]

    def _rows(self, type, table, show, count):
        until(lambda: len(self.facts(type)) >= count, f"{count} of {type}", 20)
        disk = self.site.disk
        return [show(disk, disk.need(table, it.seq)) for it in self.facts(type)]

    def sources(self, count=0):
        return self._rows("source_admitted", SOURCES, show_source, count)

    def words(self, count=0):
        return [self.server.words(it) for it in self.sources(count)]

    def approvals(self, count=0):
        return self._rows("approval_asked", APPROVALS, show_approval, count)

    def outbox(self, count=1):
        """Once that many have ended."""
        until(lambda: len(self.facts("delivery_ended")) >= count, f"{count} to end", 20)
        return deliveries(self.site.disk)
