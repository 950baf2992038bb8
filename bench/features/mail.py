"""Mail through a real Dovecot: catching up at a start, and reading one mail."""

import asyncio
import time

from support.chat_host import profile_on
from support.daemon import until
from support.servers.mail import MailServer, letter

from wakeful.gateway.channels.email.body import read_body

from ..measure import typical_ms
from ..scratch import scratch_daemon

SIZE = "50 mails waiting; a mail of 40 paragraphs"
PARAGRAPH = "The train leaves at six, and the tickets are in the usual place.\n\n"


def _read(raw: bytes) -> None:
    asyncio.run(read_body(raw, len(raw)))


def run(scale: int) -> dict[str, float]:
    text = PARAGRAPH * 40 * scale
    times = {
        "mail read, plain": typical_ms(_read, letter("a@b.example", text)),
        "mail read, HTML": typical_ms(
            _read, letter("a@b.example", html=text.replace("\n\n", "<p>"))
        ),
    }
    with scratch_daemon() as daemon, MailServer() as server:
        daemon.env |= server.env
        silent = {"policy": [{"name": "all", "wake": "silent"}]}
        daemon.configure(ada=profile_on(server) | silent)
        daemon.start()

        def newest() -> str:
            page = daemon.get("/v1/bots/ada/inbox?limit=1&newest_first=true")["items"]
            return page[0]["text"] if page else ""

        # Mail from before the Host's first look is never read.
        until(lambda: server.mail(server.owner, "first") or newest())
        daemon.kill()
        for _ in range(50 * scale):
            server.mail(server.owner, PARAGRAPH)
        server.mail(server.owner, "last")
        began = time.monotonic()
        daemon.start()
        until(lambda: newest().endswith("last"), seconds=120)
        times["start and catch up on mail"] = (time.monotonic() - began) * 1000
        daemon.kill()
    return times
