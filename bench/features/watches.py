"""Looks at each kind of target, a feed's new entries, and a proposal's diff."""

import threading
from functools import partial
from http.server import ThreadingHTTPServer
from itertools import count
from statistics import median

import uvloop
from support.rig import Rig

from wakeful.core.proposals.rows import Edit
from wakeful.core.watches.looks import Entries, RecordLook
from wakeful.core.watches.rows import WATCHES
from wakeful.tools.proposals.drafts import draft
from wakeful.tools.watches.looking import Look

from ..measure import disk_folder, once_ms, typical_ms
from ..scratch import command, scratch_daemon
from .web import _Files

SIZE = "50 files, lines, entries, watches or rules"
ITEM = "<item><title>Entry {0}</title><link>https://example.org/{0}</link></item>"


def run(scale: int) -> dict[str, float]:
    return _looks(50 * scale) | _interfaces(50 * scale)


def _looks(size: int) -> dict[str, float]:
    with (
        disk_folder() as folder,
        ThreadingHTTPServer(("127.0.0.1", 0), partial(_Files, directory=folder)) as server,
    ):
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        items = "".join(map(ITEM.format, range(size)))
        (folder / "feed.xml").write_text(f'<rss version="2.0"><channel>{items}</channel></rss>')
        (folder / "page.html").write_text("<p>A line of the page.</p>" * size)
        (folder / "in").mkdir()
        for n in range(size):
            (folder / "in" / f"{n}.pdf").touch()
        base = f"http://127.0.0.1:{server.server_port}"
        targets = {
            "feed": f"{base}/feed.xml",
            "url": f"{base}/page.html",
            "folder": str(folder / "in"),
            "command": f"seq {size}",
        }
        watches = [
            {"name": k, k: it, "every_seconds": 60, "text": "x"} for k, it in targets.items()
        ]
        rules = [{"name": f"rule-{n}", "wake": "silent"} for n in range(size)]
        ada = {"watches": watches, "policy": rules, "web": {"hosts": ["127.0.0.1"]}}
        rig = Rig(folder / "home", ada=ada)
        try:
            return _times(rig, size)
        finally:
            server.shutdown()


def _times(rig: Rig, size: int) -> dict[str, float]:
    world, home, times = rig.engine.world, rig.setup.home, {}
    for owed in list(world.looks.values()):
        kind, first = owed.watch.plan.kind, Look(home, rig.disk, owed.watch)
        rig.do(RecordLook(owed, uvloop.run(first.make())))
        row = world.need(WATCHES, owed.watch.id)

        def look(known: str, row: object = row) -> None:
            uvloop.run(Look(home, rig.disk, row, known).make())

        times[f"watch ({kind}) unchanged, look"] = typical_ms(look, first.body_digest)
        if first.body_digest:
            times[f"watch ({kind}) read anew, look"] = once_ms(look, "")
    numbers = count()

    def take_entries() -> None:
        rig.wait(60)
        owed = next(it for it in world.looks.values() if it.watch.plan.kind == "feed")
        rig.do(RecordLook(owed, Entries({str(next(numbers)): "News." for _ in range(size)})))

    edit = Edit("policy", "rule-7", "wake: now")
    return times | {
        "a feed's new entries, rules": median(once_ms(take_entries) for _ in range(5)),
        "propose_change, diff": typical_ms(draft, home, "ada", "dm", edit),
    }


def _interfaces(size: int) -> dict[str, float]:
    watch = {"folder": "in", "every_seconds": 60, "text": "File these."}
    ada = {"watches": [watch | {"name": f"watch-{n}"} for n in range(size)]}
    with scratch_daemon(ada=ada) as daemon:
        daemon.start("--paused")
        paths = [f"/v1/watches/{it['id']}/cancel" for it in daemon.items("/v1/watches")]
        return {
            "watches list, HTTP": typical_ms(daemon.items, "/v1/watches"),
            "watches list, command": typical_ms(command, daemon, "watches", "list"),
            "watches cancel, HTTP": median(once_ms(daemon.post, path) for path in paths[:30]),
        }
