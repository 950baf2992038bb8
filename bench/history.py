"""A large, realistic journal, written by the real rules; and how a Host starts on it.

python bench/history.py [HOME]    builds HOME if it has no journal, and measures its start
"""

import itertools
import random
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from daemon import Daemon, ModelServer
from measure import disk_folder, resident_mib
from msgspec.structs import replace
from rig import Rig, report, write_home

from wakeful.config.home import load_home
from wakeful.core import ids
from wakeful.core.effects import AskModel
from wakeful.core.prompt import Usage
from wakeful.core.rules.approvals import DecideApproval
from wakeful.core.rules.outcomes import RecordAnswer, RecordSummary
from wakeful.core.rules.running import Stop
from wakeful.core.rules.sources import RepairInbox
from wakeful.core.tables import TURNS
from wakeful.models.scripted import call, say
from wakeful.store.draft import drafting, put_in_place
from wakeful.store.journal import journal_folder
from wakeful.tools.kits import Kits

PROFILE = {
    "policy": [
        {"name": "failures", "match": {"kind": "event", "topic": "ci.failed"}, "wake": "now"},
        {"name": "noise", "match": {"kind": "event", "topic": "ci.*"}, "wake": "passive"},
    ]
}
BOTS = dict.fromkeys(("ada", "bob", "cleo", "dev"), PROFILE)
CONVERSATIONS = ("dm", "dm", "builds", "releases")
WORDS = "the build test branch fails passes on main again after a change to parser cache timeout"
SECONDS_PER_FACT = 15
TURNS_PER_SUMMARY = 40
FLUSH_FACTS = 5000
STARTS = 7


class Story(Rig):
    """Months of messages, events and delegated jobs, on a journal that is synced only once."""

    def __init__(self, home, disk, now):
        self.path, self.now, self.disk = home, now, disk
        self.setup = Kits(load_home(write_home(home, None, **BOTS)))
        self.chance, self.numbers = random.Random(0), itertools.count()
        self.texts = [self._sentence() for _ in range(997)]
        self.restart()

    def _sentence(self):
        length = int(self.chance.lognormvariate(3, 0.9)) + 1
        return " ".join(self.chance.choices(WORDS.split(), k=length))

    def text(self):
        return f"{self.chance.choice(self.texts)} ({next(self.numbers)})"

    def answer(self, answer, who):
        """Without reading the transcript, which would take most of the time."""
        answer = say(answer) if isinstance(answer, str) else answer
        calls = tuple(replace(it, id=f"call_{next(self.numbers)}") for it in answer.calls)
        usage = Usage(self.chance.randrange(2000, 9000), output_tokens=self.chance.randrange(300))
        self._land(who, AskModel, RecordAnswer, "default", usage, 0, replace(answer, calls=calls))

    def episode(self):
        bot, kind = self.chance.choice(list(BOTS)), self.chance.random()
        where = {"bot": bot, "conversation": self.chance.choice(CONVERSATIONS)}
        for _ in range(self.chance.randrange(6)):
            self.event("ci.passed", self.text(), **where)
        if kind < 0.3:
            self.event("ci.failed", self.text(), **where)
        else:
            self.send(self.text(), key=f"owner/{next(self.numbers)}", **where)
        if self.chance.randrange(TURNS_PER_SUMMARY) == 0:
            self._land(bot, AskModel, RecordSummary, "default", Usage(9000), 0, self.text(), ())
        if kind > 0.995:
            self.trouble("lasting", bot)
            self.do(RepairInbox(bot, "retry", "owner"))
        if 0.8 < kind < 0.95:
            self._job(bot)
        self.answer(self.text(), bot)

    def _job(self, bot):
        self.answer(call("create_assignment", title="Mend it", instructions=self.text()), bot)
        self.answer("On it.", bot)
        (order,) = self.orders.values()
        job = ids.public(ids.ASSIGNMENT, order.turn.assignment)
        for _ in range(self.chance.randrange(1, 4)):
            self.answer(call("shell", command="make test"), job)
            turn = self.engine.world.find(TURNS, ids.public(ids.TURN, order.turn.id))
            self.do(DecideApproval(ids.public(ids.APPROVAL, turn.approval), "allow", "", "owner"))
            self.result({"exit_code": 0, "output": self.text() * 5}, job)
            self.answer(report("progress", self.text()), job)
        self.answer(report("completed", self.text()), job)
        self.answer("Done.", job)


def build(home: Path, facts: int, pending: int = 0) -> None:
    """A home with the bots in `BOTS`, at least `facts` Facts that end about now, and then
    `pending` passive Sources. It owes nothing, so a start makes no model call."""
    folder = journal_folder(home)
    if folder.exists():
        raise SystemExit(f"{home} has a journal already")
    folder.mkdir(mode=0o700, parents=True)
    began = time.time() - (facts + 1000) * SECONDS_PER_FACT
    with drafting(folder / "new.mdb") as draft:
        story, flushed = Story(home, draft, began), 0
        while (seq := story.engine.world.seq) < facts:
            story.now = began + seq * SECONDS_PER_FACT
            story.episode()
            if seq - flushed > FLUSH_FACTS:
                draft.flush()
                flushed = seq
        for bot in itertools.islice(itertools.cycle(BOTS), pending):
            story.event("ci.passed", story.text(), bot)
        story.do(Stop())
    put_in_place(folder / "new.mdb", folder)


def _start(daemon):
    began = time.perf_counter()
    daemon.start()
    seconds, mib = time.perf_counter() - began, resident_mib(daemon.process.pid)
    # The first field is the main thread's time on a processor, which other programs do not add to.
    cpu_seconds = int(Path(f"/proc/{daemon.process.pid}/schedstat").read_text().split()[0]) / 1e9
    daemon.stop()
    return seconds, cpu_seconds, mib


def measure(home: Path) -> None:
    if not journal_folder(home).exists():
        began = time.process_time()
        build(home, 1_000_000, 10_000)
        print(f"built in {time.process_time() - began:.0f} s of CPU")
    model = ModelServer()
    with disk_folder() as folder:
        daemons = {"empty": Daemon(folder / "empty", model), "full": Daemon(folder / "full", model)}
        for daemon in daemons.values():
            daemon.configure(**BOTS)
        (daemons["full"].home / "data").symlink_to(home / "data")
        rounds = [[_start(daemon) for daemon in daemons.values()] for _ in range(STARTS)]
    for name, starts in zip(daemons, zip(*rounds, strict=True), strict=True):
        seconds, cpu_seconds, mib = map(statistics.median, zip(*starts, strict=True))
        print(f"{name}: {seconds * 1000:.0f} ms, {cpu_seconds * 1000:.0f} ms of CPU, {mib:.0f} MiB")
    print(f"model calls: {len(model.asks)}")


if __name__ == "__main__":
    with disk_folder() as scratch:
        measure(Path(sys.argv[1]).absolute() if sys.argv[1:] else scratch)
