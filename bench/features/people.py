"""People and tokens, and a member's pages among the Sources of others."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count

from support.daemon import Daemon
from support.plain_browser import Visitor

from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.people.rights import rights_of_person
from wakeful.core.people.rows import person_named
from wakeful.core.people.rules import AddPerson
from wakeful.core.sources.rules import Admit

from ..history import BOTS, writing
from ..measure import MeasureError, typical_ms
from ..scratch import command, scratch_daemon
from .console import SECONDS_PER_TURN, SOURCES_PER_TURN, write_history

SIZE = "500 Sources of others"
OWN_TURNS = 15


def _answered(request: Callable[..., tuple[int, object, object]], *arguments: object) -> None:
    if (status := request(*arguments)[0]) != 200:
        raise MeasureError(f"a member's request got {status}")


@contextmanager
def serving(sources: int) -> Iterator[tuple[Daemon, dict[str, Callable[[], None]]]]:
    """Gives a member's reads, by name. All that the member wrote is older than the rest."""
    with scratch_daemon() as daemon:
        began = time.time() - sources // 2 // SOURCES_PER_TURN * SECONDS_PER_TURN
        with writing(daemon.home, began) as story:
            story.do(AddPerson("sam", "member", by=THE_OWNER))
            sam = person_named(story.engine.world, "sam")
            assert sam
            for _ in range(OWN_TURNS):
                story.do(
                    Admit.message("ada", story.text(), by=rights_of_person(sam, sam.id).caller)
                )
                story.answer(story.text(), "ada")
            ticket = write_history(story, sources)["ticket page, console"]
        daemon.configure(**BOTS)
        daemon.start("--paused")
        visitor = Visitor(daemon, daemon.post("/v1/login", name="sam")["url"])
        pages = {"home": "/", "conversation": "/bots/ada", "tickets": "/tickets", "ticket": ticket}
        reads: dict[str, Callable[[], None]] = {
            f"a member's {name} page, console": partial(_answered, visitor.request, path)
            for name, path in pages.items()
        }
        token = daemon.post("/v1/tokens", name="laptop", person="sam")["token"]
        messages = "GET", "/v1/bots/ada/messages", None, {"Authorization": f"Bearer {token}"}
        reads["a member's messages, HTTP"] = partial(_answered, daemon.request, *messages)
        for read in reads.values():
            read()
        yield daemon, reads


def run(scale: int) -> dict[str, float]:
    with serving(500 * scale) as (daemon, reads):
        token = daemon.post("/v1/tokens", name="laptop", person="sam")["token"]
        send = partial(_answered, daemon.request, "POST", "/v1/bots/ada/messages", {"text": "Hi."})
        names = map("p{}".format, count())
        return {name: typical_ms(read) for name, read in reads.items()} | {
            "send as the owner, HTTP": typical_ms(send),
            "send as a member, HTTP": typical_ms(send, {"Authorization": f"Bearer {token}"}),
            "person list, command": typical_ms(command, daemon, "person", "list"),
            "person add, HTTP": typical_ms(
                lambda: daemon.post("/v1/people", name=next(names), role="viewer")
            ),
            "token create, HTTP": typical_ms(daemon.post, "/v1/tokens", name="t", person="sam"),
        }
