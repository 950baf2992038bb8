"""Telling systemd how the Host stands, as sd_notify(3) describes."""

import asyncio
import logging
import os
import socket
from collections.abc import Callable

log = logging.getLogger(__name__)


class Notifier:
    def __init__(self) -> None:
        # The variables are removed so that no tool's process inherits them.
        self._address = os.environ.pop("NOTIFY_SOCKET", "")
        pid, limit = os.environ.pop("WATCHDOG_PID", ""), os.environ.pop("WATCHDOG_USEC", "")
        is_watched = limit.isdecimal() and pid in ("", str(os.getpid()))
        self._watchdog_seconds = int(limit) / 1e6 if is_watched else 0

    def feed_watchdog(self, is_hung: Callable[[], bool]) -> None:
        """Goes on for as long as the event loop runs, so a loop that hangs stops it too."""
        if not self._watchdog_seconds:
            return
        if not is_hung():
            self.tell("WATCHDOG=1")
        loop = asyncio.get_running_loop()
        loop.call_later(self._watchdog_seconds / 4, self.feed_watchdog, is_hung)

    def tell(self, state: str) -> None:
        if not (address := self._address):
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.setblocking(False)
                sender.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)
        except OSError as error:
            log.warning("systemd could not be told %s: %s", state, error)
