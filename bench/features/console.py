"""The console's pages and forms, for a bot with 500 Sources for each unit of scale.

PYTHONPATH=tests python -m bench.features.console    compares 100 Sources with 100,000
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from daemon import Daemon, ModelServer
from history import BOTS, Story
from measure import disk_folder, median_ms
from visiting import Visitor

from wakeful.core.rules.running import Stop
from wakeful.core.tickets.cases import CreateTicket
from wakeful.store.draft import drafting, put_in_place
from wakeful.store.journal import journal_folder

SECONDS = 0.2
SOURCES_PER_TURN = 5
SECONDS_PER_TURN = 600


def _ms(act: Callable[[], object]) -> float:
    def sample() -> float:
        began = time.perf_counter()
        act()
        return time.perf_counter() - began

    act()
    return median_ms(sample, SECONDS)


def _write(story: Story, sources: int) -> dict[str, str]:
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
        ticket = story.do(CreateTicket(story.text()[:80], story.text()))
    story.do(Stop())
    return {tab: f"/bots/ada/{tab}" for tab in ("inbox", "timeline", "transcript")} | {
        "Needs you": "/",
        "bots": "/bots",
        "conversation": "/bots/ada",
        "why, handled": f"/sources/{handled.id}",
        "why, pending": f"/sources/{pending.id}",
        "tickets": "/tickets",
        "ticket": f"/tickets/{ticket.id}",
    }


@contextmanager
def _serving(sources: int) -> Iterator[tuple[Visitor, dict[str, str]]]:
    with disk_folder() as folder, ModelServer() as model:
        daemon = Daemon(folder, model)
        journal = journal_folder(daemon.home)
        journal.mkdir(mode=0o700, parents=True)
        with drafting(journal / "new.mdb") as draft:
            began = time.time() - sources // 2 // SOURCES_PER_TURN * SECONDS_PER_TURN
            pages = _write(Story(daemon.home, draft, began), sources)
        put_in_place(journal / "new.mdb", journal)
        daemon.configure(**BOTS)
        try:
            yield Visitor(daemon.start("--paused")), pages
        finally:
            daemon.kill()
            model.shutdown()


def _page_ms(visitor: Visitor, path: str) -> float:
    visitor.read(path)
    return _ms(lambda: visitor.request(path))


def run(scale: int) -> dict[str, float]:
    with _serving(500 * scale) as (visitor, pages):
        times = {f"console {name}, page": _page_ms(visitor, path) for name, path in pages.items()}
        form = visitor.form("/bots/ada", "send_message-ada") | {"text": "How is the build?"}
        return times | {
            "console message, form": _ms(
                lambda: visitor.request("/bots/ada", form | {"_key": time.time_ns()})
            ),
            "login, HTTP": _ms(lambda: visitor.daemon.post("/v1/login")),
            "login, CLI": _ms(lambda: visitor.daemon.cli("login")),
        }


def compare() -> None:
    with _serving(100) as small, _serving(100_000) as large:
        for name in small[1]:
            # In turns, and the best of each, so that other programs weigh on both alike.
            rounds = [[_page_ms(it, pages[name]) for it, pages in (small, large)] for _ in range(5)]
            few, many = map(min, zip(*rounds, strict=True))
            print(f"{name:14}{few:8.1f} ms{many:8.1f} ms{many / few:8.2f}x")


if __name__ == "__main__":
    compare()
