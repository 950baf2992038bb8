"""What the loopback Telegram and Slack have in common: the verbs of the shared contract suite."""

import asyncio
import threading
import time
from collections import defaultdict
from dataclasses import asdict, dataclass, field

from aiohttp import web
from support.daemon import until


@dataclass
class Posted:
    """A message of the bot's, as a person sees it. A direct chat has the person's id."""

    chat: str
    thread: str = ""
    text: str = ""
    styled: list = field(default_factory=list)
    file: tuple | None = None
    buttons: dict = field(default_factory=dict)
    # What the service would do with it that no one asked for.
    previews: bool = False
    pings_all: bool = False
    id: str = ""
    at: float = field(default_factory=time.monotonic)


class ChatServer:
    """Runs in a thread. `mishaps` are for the next posts: "429", "500", "drop" or "refuse"."""

    # A short burst is allowed, then one message a second to a chat.
    BURST = 5

    def __init__(self):
        self.loop, self.port = asyncio.new_event_loop(), 0
        self.faults = []
        self.reset()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()
        self.start()
        self.url = f"http://127.0.0.1:{self.port}"

    def reset(self):
        self.posted, self.mishaps, self.calls, self.told = [], [], [], []
        self.limited, self._times = 0, defaultdict(list)

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(30)

    def start(self):
        self.run(self._start())

    async def _start(self):
        app = web.Application(client_max_size=60 << 20, middlewares=[self._noting_faults])
        app.router.add_get("/posted", self._list_posted)
        self.route(app.router)
        self._runner = web.AppRunner(
            app, access_log=None, shutdown_timeout=0.01, handler_cancellation=True
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        self.port = self._runner.addresses[0][1]

    @web.middleware
    async def _noting_faults(self, request, handler):
        try:
            return await handler(request)
        except (web.HTTPException, ConnectionError):
            raise
        except Exception as fault:
            self.faults.append(fault)
            raise

    async def _list_posted(self, request):
        return web.json_response([asdict(it) for it in self.posted])

    def stop(self):
        self.run(self._runner.cleanup())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self.loop.call_soon_threadsafe(self.loop.stop)
        assert self.faults == []

    def post(self, request, posted, answer):
        """The service's answer to a message that is well formed."""
        mishap = self.mishaps.pop(0) if self.mishaps else None
        recent = [at for at in self._times[posted.chat] if at > posted.at - self.BURST]
        if mishap == "429" or len(recent) >= 2 * self.BURST:
            self.limited += 1
            return self.too_many(seconds=1)
        if mishap == "refuse":
            return self.refusal()
        self._times[posted.chat] = [*recent, posted.at]
        self.posted.append(posted)
        if mishap == "drop":
            request.transport.abort()
        return web.Response(status=500, text="<h1>Oops</h1>") if mishap == "500" else answer

    def words(self, source):
        """What the sender typed, without what the adapter puts before it."""
        return source.text

    def to(self, chat, count=1):
        def found():
            posts = [it for it in self.posted if it.chat == chat]
            return len(posts) >= count and posts

        return until(found, f"{count} messages to {chat}", 20)
