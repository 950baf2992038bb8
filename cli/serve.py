"""`wakeful serve`."""

import asyncio
import gc
import logging
import resource
import signal
from argparse import Namespace
from contextlib import suppress

import uvloop

from ..core.engine import explain
from ..core.errors import Mistake
from ..core.home import Home
from ..host import Host, load
from ..models.connect import missing_key
from .command import command, flag

log = logging.getLogger(__name__)

MAX_OPEN_FILES = 65_536


@command(flag("--paused", "start with all work held, until `wakeful resume`"))
def serve(arguments: Namespace) -> None:
    """Run the Host. SIGTERM stops it cleanly, and SIGHUP reloads the home's files."""
    # Start-up makes much that lives for good, and no garbage worth looking for.
    gc.disable()
    home = load(arguments.home)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("wakeful").setLevel(logging.INFO)
    # Each call that waits for a model holds a socket.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, MAX_OPEN_FILES), most))
    for name, model in home.settings.models.items():
        if problem := missing_key(model):
            log.warning("model %s: %s", name, problem)
    uvloop.run(_serve(home, arguments.paused))


async def _serve(home: Home, paused: bool) -> None:
    loop, host = asyncio.get_running_loop(), Host(home)
    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        loop.add_signal_handler(number, signals.put_nowait, number)
    async with host.running(paused) as site:
        death = site.cast.death
        death.add_done_callback(lambda _: signals.put_nowait(signal.SIGTERM))
        gc.freeze()
        gc.enable()
        log.info("serving %s at %s", home.path, site.url)
        while await signals.get() == signal.SIGHUP:
            try:
                await host.reload()
            except Mistake as mistake:
                log.error("the last good settings stay in force: %s", mistake)
        log.info("stopping")
    if death.done():
        raise Mistake(f"the Host had to stop: {explain(death.result())}")
