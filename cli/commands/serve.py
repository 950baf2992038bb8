"""`wakeful serve`."""

import asyncio
import gc
import logging
import resource
import signal
from argparse import Namespace
from contextlib import suppress

import uvloop

from ...core.engine import explain
from ...core.errors import Mistake
from ...core.settings.home import Home
from ...gateway.site import Reloaded
from ...gateway.upkeep.heap import share_one_heap
from ...host import Host, load
from ...models.connect import missing_key
from ..command import command, flag
from ..environment_file import load_environment
from ..logs import Formatter, start_logging
from ..systemd import Notifier

log = logging.getLogger(__name__)

MAX_OPEN_FILES = 65_536
# Python's default collects after 700 new objects, which is fewer than one busy commit makes.
GC_OBJECTS = 20_000


@command(flag("--paused", "start with all work held, until `wakeful resume`"))
def serve(arguments: Namespace) -> int:
    """Run the Host. SIGTERM stops it cleanly, and SIGHUP reloads the home's files."""
    # Nearly all that start-up creates lives for good, so collecting garbage meanwhile is wasted.
    gc.disable()
    share_one_heap()
    load_environment(arguments.home)
    home = load(arguments.home)
    formatter = start_logging(home)
    # Each call that waits for a model holds a socket.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, MAX_OPEN_FILES), most))
    for name, model in home.settings.models.items():
        if problem := missing_key(model):
            log.warning("model %s: %s", name, problem)
    try:
        uvloop.run(_serve(home, arguments.paused, formatter))
    except (Mistake, OSError) as mistake:
        log.error("%s", mistake)
        return 1
    return 0


async def _serve(home: Home, paused: bool, formatter: Formatter) -> None:
    loop, host, systemd = asyncio.get_running_loop(), Host(home), Notifier()
    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        loop.add_signal_handler(number, signals.put_nowait, number)
    async with host.running(paused) as site:
        formatter.hide(site.token)
        death = site.actors.death
        death.add_done_callback(lambda _: signals.put_nowait(signal.SIGTERM))
        gc.freeze()
        gc.set_threshold(GC_OBJECTS)
        gc.enable()
        log.info("serving %s at %s", home.path, site.url)
        systemd.tell("READY=1")
        # A full disk is no hang: a restart would not mend it, and the Host can still be read.
        systemd.feed_watchdog(lambda: site.actors.progress.is_hung())
        with site.event_bus.listening(Reloaded, lambda _: formatter.configure(site.home)):
            while await signals.get() == signal.SIGHUP:
                try:
                    await host.reload()
                except Mistake as mistake:
                    log.error("the last good settings stay in force: %s", mistake)
        systemd.tell("STOPPING=1")
        log.info("stopping")
    if death.done():
        cause = death.result()
        why = cause if isinstance(cause, Mistake) else explain(cause)
        raise Mistake(f"the Host had to stop: {why}")
