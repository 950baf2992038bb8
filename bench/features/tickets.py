"""Filtered pages and changes, over HTTP and from the command line."""

import random
import time
from functools import partial
from itertools import accumulate
from pathlib import Path

from wakeful.core.engine import Engine
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.tickets.cases import CloseTicket, CreateTicket, SetTags
from wakeful.core.tickets.delegations import Delegate
from wakeful.core.tickets.tags import CreateTag
from wakeful.host import load
from wakeful.store.journal import Store, journal_folder
from wakeful.tools.kits import Kits

from ..measure import typical_ms
from ..scratch import command, scratch_daemon

SIZE = "1,000 tickets"
VOCABULARY = 20_000
# `odd` and `even`, as words and as tags, are each on half of the tickets and meet on five.
_FILTERS = {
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
PAGES = {
    f"ticket list ({name}), HTTP": f"/v1/tickets?limit=50&{query}"
    for name, query in _FILTERS.items()
}


def fill(home: Path, count: int) -> None:
    dice, weights = random.Random(count), list(accumulate(1 / n for n in range(1, VOCABULARY)))
    with Store(journal_folder(home), writable=True) as store:
        engine = Engine(store, Kits(load(home)), time.time())
        do = partial(engine.decide, now=time.time())
        tags = {name: do(CreateTag(name, by=THE_OWNER)).id for name in ("odd", "even")}
        for number in range(1, count + 1):
            is_rare = number % (count // 5) == 0
            sides = ["odd", "even"] if is_rare else ["odd" if number % 2 else "even"]
            words = [f"w{n}" for n in dice.choices(range(1, VOCABULARY), cum_weights=weights, k=20)]
            id = do(
                CreateTicket(" ".join(sides + ["needle"] * is_rare), " ".join(words), by=THE_OWNER)
            ).id
            do(SetTags(id, tuple(tags[side] for side in sides), (), by=THE_OWNER))
            if number % 3 == 0:
                do(Delegate(id, "", "sam", None, by=THE_OWNER))
            if sides == ["even"]:
                do(CloseTicket(id, "completed", "Done.", 2, by=THE_OWNER))
            if number % 1000 == 0 or number == count:
                store.append(engine.settle(time.time()))
                engine.world.synced(store.last_seq())


def run(scale: int) -> dict[str, float]:
    with scratch_daemon() as daemon:
        fill(daemon.home, 1000 * scale)
        one = "/v1/tickets/" + daemon.start().get("/v1/tickets?limit=1")["items"][0]["id"]
        return {name: typical_ms(daemon.get, path) for name, path in PAGES.items()} | {
            "ticket show, HTTP": typical_ms(daemon.get, one),
            "ticket list, command": typical_ms(command, daemon, "ticket", "list", "w1"),
            "ticket create, HTTP": typical_ms(daemon.post, "/v1/tickets", title="w1 w2 w30 w400"),
            "ticket comment, HTTP": typical_ms(daemon.post, f"{one}/comments", text="Any news?"),
        }
