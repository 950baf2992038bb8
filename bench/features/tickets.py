"""Filtered pages and changes, over HTTP and from the command line, with 1,000 tickets a scale."""

import random
import time
from functools import partial
from itertools import accumulate
from pathlib import Path

from daemon import Daemon, ModelServer

from wakeful.core.engine import Engine
from wakeful.core.tickets.cases import CloseTicket, CreateTicket, SetTags
from wakeful.core.tickets.delegations import Delegate
from wakeful.core.tickets.tags import CreateTag
from wakeful.host import load
from wakeful.store.journal import Store, journal_folder
from wakeful.tools.kits import Kits

from ..measure import disk_folder, median_ms

SECONDS = 0.15
VOCABULARY = 20_000
# `odd` and `even`, as words and as tags, are each on half of the tickets and meet on five.
PAGES = {
    "all": "",
    "state": "state=closed",
    "tag": "tag=odd",
    "delegate": "delegate=sam",
    "common word": "q=w1",
    "rare word": "q=needle",
    "absent word": "q=absent",
    "two words that seldom meet": "q=odd+even",
    "two tags that seldom meet": "tag=odd,even",
    "four filters that match none": "state=closed&tag=odd&delegate=sam&q=w1",
}


def fill(home: Path, count: int) -> None:
    dice, weights = random.Random(count), list(accumulate(1 / n for n in range(1, VOCABULARY)))
    with Store(journal_folder(home), writable=True) as store:
        engine = Engine(store, Kits(load(home)), time.time())
        do = partial(engine.decide, now=time.time())
        tags = {name: do(CreateTag(name)).id for name in ("odd", "even")}
        for number in range(1, count + 1):
            is_rare = number % (count // 5) == 0
            sides = ["odd", "even"] if is_rare else ["odd" if number % 2 else "even"]
            words = [f"w{n}" for n in dice.choices(range(1, VOCABULARY), cum_weights=weights, k=20)]
            id = do(CreateTicket(" ".join(sides + ["needle"] * is_rare), " ".join(words))).id
            do(SetTags(id, tuple(tags[side] for side in sides), ()))
            if number % 3 == 0:
                do(Delegate(id, "", "sam", None))
            if sides == ["even"]:
                do(CloseTicket(id, "completed", "Done.", 2))
            if number % 1000 == 0:
                store.append(engine.settle(time.time()))
                engine.world.synced(store.last_seq())


def _seconds(act, *arguments, **body) -> float:
    began = time.perf_counter()
    act(*arguments, **body)
    return time.perf_counter() - began


def run(scale: int) -> dict[str, float]:
    with disk_folder() as folder, ModelServer() as model:
        daemon = Daemon(folder, model)
        fill(daemon.home, 1000 * scale)
        try:
            daemon.start()
            one = "/v1/tickets/" + daemon.get("/v1/tickets?limit=1")["items"][0]["id"]
            timed = partial(partial, _seconds)
            samples = {
                f"ticket list, {name}, HTTP": timed(daemon.get, f"/v1/tickets?limit=50&{query}")
                for name, query in PAGES.items()
            } | {
                "ticket show, HTTP": timed(daemon.get, one),
                "ticket list, command": timed(daemon.cli, "ticket", "list", "w1"),
                "ticket create, HTTP": timed(daemon.post, "/v1/tickets", title="w1 w2 w30 w400"),
                "ticket comment, HTTP": timed(daemon.post, f"{one}/comments", text="Any news?"),
            }
            return {name: median_ms(sample, SECONDS) for name, sample in samples.items()}
        finally:
            daemon.kill()
            model.shutdown()
