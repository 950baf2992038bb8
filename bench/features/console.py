"""The console's pages and forms."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from support.plain_browser import Visitor

from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.tickets.cases import CreateTicket

from ..history import BOTS, Story, writing
from ..measure import typical_ms
from ..scratch import command, scratch_daemon

SIZE = "500 Sources"
SOURCES_PER_TURN = 5
SECONDS_PER_TURN = 600


def write_history(story: Story, sources: int) -> dict[str, str]:
    """Half of the Sources are handled, and half are pending. Gives the pages, by name."""
    for _ in range(sources // 2 // SOURCES_PER_TURN):
        for _ in range(SOURCES_PER_TURN - 1):
            story.event("ci.passed", story.text())
        story.wait(SECONDS_PER_TURN)
        handled = story.send(story.text())
        story.answer(story.text(), "ada")
    for _ in range(sources // 2):
        pending = story.event("ci.passed", story.text())
    for _ in range(50):
        ticket = story.do(CreateTicket(story.text()[:80], story.text(), by=THE_OWNER))
    paths = {tab: f"/bots/ada/{tab}" for tab in ("inbox", "timeline", "transcript")} | {
        "Needs you": "/",
        "bots": "/bots",
        "conversation": "/bots/ada",
        "handled Source": f"/sources/{handled.id}",
        "pending Source": f"/sources/{pending.id}",
        "search": "/bots/ada?q=absent",
        "usage": "/usage?days=366",
        "tickets": "/tickets",
        "ticket": f"/tickets/{ticket.id}",
    }
    return {f"{name} page, console": path for name, path in paths.items()}


@contextmanager
def serving(sources: int) -> Iterator[tuple[Visitor, dict[str, str]]]:
    with scratch_daemon() as daemon:
        began = time.time() - sources // 2 // SOURCES_PER_TURN * SECONDS_PER_TURN
        with writing(daemon.home, began) as story:
            pages = write_history(story, sources)
        daemon.configure(**BOTS)
        visitor = Visitor(daemon.start("--paused"))
        for path in pages.values():
            visitor.read(path)
        yield visitor, pages


def run(scale: int) -> dict[str, float]:
    with serving(500 * scale) as (visitor, pages):
        times = {name: typical_ms(visitor.request, path) for name, path in pages.items()}
        form = visitor.form("/bots/ada", "send_message-ada") | {"text": "How is the build?"}
        return times | {
            "send, console": typical_ms(
                lambda: visitor.request("/bots/ada", form | {"_key": time.time_ns()})
            ),
            "login, HTTP": typical_ms(visitor.daemon.post, "/v1/login"),
            "login, command": typical_ms(command, visitor.daemon, "login"),
        }
