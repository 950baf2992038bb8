"""A large, realistic journal, written by the real rules."""

import itertools
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace
from support.rig import Rig, report, write_home

from wakeful.config.home import load_home
from wakeful.core.approvals.rules import DecideApproval
from wakeful.core.kernel import ids
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.lifecycle.rules import Stop
from wakeful.core.prompt import Usage
from wakeful.core.sources.rules import RepairInbox
from wakeful.core.turns.effects import AskModel
from wakeful.core.turns.outcomes import RecordAnswer, RecordSummary
from wakeful.core.turns.tables import TURNS, turns_index
from wakeful.models.scripted import call, say
from wakeful.store.draft_file import drafting, put_in_place
from wakeful.store.journal import Store, journal_folder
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
            self.do(RepairInbox(bot, "retry", by=THE_OWNER))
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
            self.do(
                DecideApproval(ids.public(ids.APPROVAL, turn.approval), "allow", "", by=THE_OWNER)
            )
            self.result({"exit_code": 0, "output": self.text() * 5}, job)
            self.answer(report("progress", self.text()), job)
        self.answer(report("completed", self.text()), job)
        self.answer("Done.", job)


@contextmanager
def writing(home: Path, began: float) -> Iterator[Story]:
    """A Story that becomes the journal of a home with the bots in `BOTS`."""
    folder = journal_folder(home)
    folder.mkdir(mode=0o700, parents=True)
    with drafting(folder / "new.mdb") as draft:
        story = Story(home, draft, began)
        yield story
        story.do(Stop())
    put_in_place(folder / "new.mdb", folder)


def build(home: Path, facts: int, pending: int = 0) -> None:
    """At least `facts` Facts that end about now, and then `pending` passive Sources.

    The home owes nothing, so a start makes no model call.
    """
    began, flushed = time.time() - (facts + 1000) * SECONDS_PER_FACT, 0
    with writing(home, began) as story:
        while (seq := story.engine.world.seq) < facts:
            story.now = began + seq * SECONDS_PER_FACT
            story.episode()
            if seq - flushed > FLUSH_FACTS:
                story.disk.flush()
                flushed = seq
        for bot in itertools.islice(itertools.cycle(BOTS), pending):
            story.event("ci.passed", story.text(), bot)


def middle_turn(home: Path) -> str:
    with Store(journal_folder(home)) as store:
        seq = store.scan(turns_index("ada"), store.last_seq() // 2, limit=1)[0]
    return ids.public(ids.TURN, seq)
