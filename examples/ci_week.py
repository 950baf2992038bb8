"""Writes a home whose bot, ada, has had a week of made-up CI events and woke on each.

    python examples/ci_week.py DIR

The Host's real rules decide, on a clock that this script moves. The model is played by the script:
each Turn is one step of a few seconds, and costs 9,000 tokens and those of its harvest.
"""

import json
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from random import Random

from wakeful import __version__
from wakeful.config.home import load_home
from wakeful.core.budgets.prices import price_of
from wakeful.core.engine import Engine
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.kernel.record import Commit
from wakeful.core.kernel.world import Change
from wakeful.core.lifecycle.rules import Start, Stop
from wakeful.core.prompt import Answer, Usage
from wakeful.core.sources.rows import Origin
from wakeful.core.sources.rules import Admit
from wakeful.core.turns.effects import AskModel
from wakeful.core.turns.outcomes import RecordAnswer
from wakeful.store.journal import Store, journal_folder
from wakeful.tools.kits import Kits

MONDAY = datetime(2026, 3, 2, tzinfo=UTC).timestamp()
HOUR, DAY = 3600, 86400
JOBS = "lint", "test", "build"
SETTINGS = """\
models:
  default:
    provider: openai
    model: scripted
    base_url: http://127.0.0.1:9/v1
    prices: {input: 3, cached: 0.3, output: 15}
"""
PROFILE = """\
persona: You keep the build green.
policy:
  - {name: everything, match: {kind: event}, wake: now}
"""


def events(random: Random) -> Iterator[tuple[float, str, dict[str, str]]]:
    """Forty pushes on a working day and five on the others, each of which runs three jobs."""
    for day in range(7):
        for _ in range(40 if day < 5 else 5):
            pushed = MONDAY + day * DAY + (8 + 11 * random.random()) * HOUR
            branch = "main" if random.random() < 0.25 else f"feature-{int(4 * random.random())}"
            is_broken = random.random() < (0.1 if branch == "main" else 0.25)
            for job in JOBS:
                about = {"branch": branch, "job": job}
                yield pushed + 30 * random.random(), "ci.started", about
                topic = "ci.failed" if is_broken and job != "lint" else "ci.passed"
                yield pushed + 60 + 400 * random.random(), topic, about


class Week:
    """Stands in for the actors: it passes changes to the rules, and answers for the model."""

    def __init__(self, path: Path, store: Store) -> None:
        self.home = load_home(path)
        self.engine = Engine(store, Kits(self.home), MONDAY)
        self.whole = Commit()
        self.answers: list[tuple[float, Change]] = []

    def do(self, change: Change, at: float) -> None:
        while self.answers and self.answers[0][0] <= at:
            due, answer = self.answers.pop(0)
            self.do(answer, due)
        self.engine.decide(change, at)
        commit = self.engine.settle(at)
        self.whole.extend(commit)
        for order in commit.effects:
            if isinstance(order, AskModel):
                usage = Usage(8900 + 70 * len(order.turn.source_ids), 7000, 0, 100)
                money = price_of(usage, self.home.settings.models["default"].prices)
                paid = order.turn.id, order.flight, "default", usage, money
                self.answers.append((at + 6, RecordAnswer(*paid, Answer("Noted."))))


def write(path: Path) -> None:
    (path / "bots").mkdir(parents=True)
    (path / "wakeful.yaml").write_text(SETTINGS)
    (path / "bots" / "ada.yaml").write_text(PROFILE)
    with Store(journal_folder(path), writable=True) as store:
        week = Week(path, store)
        week.do(Start(__version__), MONDAY)
        for at, topic, about in sorted(events(Random(1)), key=lambda event: event[0]):
            origin = Origin("ada", "dm", "event", "external", "owner", topic)
            week.do(Admit(origin, json.dumps(about), by=THE_OWNER), at)
        week.do(Stop(), MONDAY + 7 * DAY)
        store.append(week.whole)


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("usage: python examples/ci_week.py DIR, where DIR does not exist yet")
    write(Path(sys.argv[1]))
