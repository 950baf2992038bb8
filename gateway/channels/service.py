"""Keeps a connection running for each channel of each profile."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ...core.channels.settings import place_of
from ...core.outbox.rules import Due
from ..site import Reloaded, Site
from ..tasks import cancel_all
from .base import Channel
from .connection import ChannelConnection


def _connection(it: Channel) -> object:
    """Give the settings that a connection depends on. Who is let in is read for each message."""
    return it.type, it.token_env, it.app_token_env, it.base_url, it.options, it.mailbox


class _Connections:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._links: dict[tuple[str, str], ChannelConnection] = {}
        # These include the tasks of connections that are still closing.
        self.tasks: set[asyncio.Task[None]] = set()

    def configure(self, _: object = None) -> None:
        wanted = {
            (bot, name): channel
            for bot, profile in self._site.home.profiles.items()
            for name, channel in profile.channels.items()
        }
        for key, link in list(self._links.items()):
            is_kept = key in wanted and _connection(wanted[key]) == _connection(link.settings)
            if not is_kept:
                self._links.pop(key).task.cancel()
        for key in wanted.keys() - self._links.keys():
            link = self._links[key] = ChannelConnection(self._site, *key, wanted[key])
            self.tasks.add(link.task)
            link.task.add_done_callback(self.tasks.discard)

    def offer(self, due: Due) -> None:
        delivery = due.delivery
        if link := self._links.get((delivery.bot, place_of(delivery.conversation)[0])):
            link.offer(delivery)


@asynccontextmanager
async def running(site: Site) -> AsyncIterator[None]:
    links = _Connections(site)
    try:
        with (
            site.event_bus.listening(Due, links.offer),
            site.event_bus.listening(Reloaded, links.configure),
        ):
            links.configure()
            yield
    finally:
        await cancel_all(links.tasks)
