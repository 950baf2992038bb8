"""The inspector's commands and routes on a journal of 2,000 Facts, and of ten times that."""

import sys
import time
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from daemon import Daemon, ModelServer
from history import BOTS, build
from measure import disk_folder, median_ms

from wakeful.core import ids
from wakeful.core.tables import turns_index
from wakeful.store.journal import Store, journal_folder

FACTS = 2000
SECONDS = 0.1


def _seconds(call, *arguments):
    began = time.perf_counter()
    answer = call(*arguments)
    assert not getattr(answer, "returncode", 0), answer.stderr
    return time.perf_counter() - began


def run(scale: int) -> dict[str, float]:
    with disk_folder() as folder, ModelServer() as model:
        daemon = Daemon(folder, model)
        build(daemon.home, FACTS * scale)
        daemon.configure(**BOTS)
        with Store(journal_folder(daemon.home)) as store:
            seq = store.scan(turns_index("ada"), store.last_seq() // 2, limit=1)[0]
        turn = ids.public(ids.TURN, seq)
        commands = {
            "journal why": [turn],
            "journal show": [turn],
            "journal log": ["--tail", "20"],
            "journal prompt": [turn],
            "journal state": ["--at", turn],
            "journal stats": [],
            "journal whatif": ["ada"],
            "journal export": ["--redacted"],
            "usage": ["--by", "rule"],
            "policy test": ["ada", "--topic", "ci.passed"],
        }
        routes = {
            "why": f"/v1/why/{turn}",
            "usage": "/v1/usage?by=rule",
            "policy test": "/v1/bots/ada/policy/test?topic=ci.passed",
        }
        figures = {
            f"{name}, command": 1000 * _seconds(daemon.cli, *name.split(), *words)
            for name, words in commands.items()
        }
        try:
            daemon.start()
            return figures | {
                f"{name}, HTTP": median_ms(partial(_seconds, daemon.get, path), SECONDS)
                for name, path in routes.items()
            }
        finally:
            daemon.kill()
            model.shutdown()
