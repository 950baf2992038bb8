"""The real rules, with no thread and no disk. The test plays the model, the tools and the clock."""

import json

from wakeful.config.home import load_home
from wakeful.core.alerts.rows import ALERTS
from wakeful.core.alerts.views import show_alert
from wakeful.core.approvals.rows import APPROVALS
from wakeful.core.approvals.views import show_approval
from wakeful.core.assignments.rows import ASSIGNMENTS
from wakeful.core.assignments.views import show_assignment
from wakeful.core.conversations.facts import MessageSent
from wakeful.core.engine import Engine
from wakeful.core.kernel import ids
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.lifecycle.rules import Reconfigure, Start, Stop
from wakeful.core.prompt import Answer, ModelRequest, Usage
from wakeful.core.sources.rows import Origin
from wakeful.core.sources.rules import Admit
from wakeful.core.sources.tables import SOURCES
from wakeful.core.sources.views import show_source
from wakeful.core.transcripts.transcript import Transcript
from wakeful.core.turns.effects import AskModel, Cancel, Order, RunTool
from wakeful.core.turns.outcomes import RecordAnswer, RecordResult, RecordTrouble
from wakeful.core.turns.tables import TURNS
from wakeful.core.turns.views import show_turn
from wakeful.models.scripted import Ask, call, numbered, say
from wakeful.store.memory import MemoryDisk
from wakeful.tools.kits import Kits

NOON = 1_800_014_400.0  # 2027-01-15 12:00 UTC
MODEL = {"provider": "openai", "model": "scripted", "base_url": "http://127.0.0.1:9/v1"}


def write_home(path, settings=None, **bots):
    (path / "bots").mkdir(parents=True, exist_ok=True)
    whole = {"listen": "127.0.0.1:0", "models": {"default": MODEL}} | (settings or {})
    (path / "wakeful.yaml").write_text(json.dumps(whole))
    for name, profile in (bots or {"ada": {}}).items():
        (path / "bots" / f"{name}.yaml").write_text(json.dumps({"sandbox": "none"} | profile))
    return path


def report(status, summary="something happened", **more):
    return call("report_to_orchestrator", status=status, summary=summary, **more)


def together(*answers, text=""):
    return Answer(text, tuple(made for answer in answers for made in answer.calls))


class Rig:
    """`Rig(tmp_path, settings, ada={...}, bob={...})`. Where a Turn is named, `who` is a bot's
    name or an Assignment's id."""

    def __init__(self, path, settings=None, **bots):
        self.path, self.now, self.disk = path, NOON, MemoryDisk()
        self.setup = Kits(load_home(write_home(path, settings, **bots)))
        self.restart()

    def restart(self, clean=False, paused=False, after_seconds=0):
        if clean:
            self.do(Stop())
        self.now += after_seconds
        self.engine = Engine(self.disk, self.setup, self.now)
        # The orders under way, by Turn; and every other effect so far.
        self.orders, self.effects = {}, []
        self.do(Start("test", paused))

    def configure(self, settings=None, **bots):
        self.setup = Kits(load_home(write_home(self.path, settings, **bots)))
        self.do(Reconfigure(self.setup))

    def do(self, change, key=""):
        answer = self.engine.decide(change, self.now, key)
        self.wait(0)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def wait(self, seconds):
        self.now += seconds
        commit = self.engine.settle(self.now)
        self.disk.append(commit)
        self.engine.world.synced(self.disk.last_seq())
        if self.engine.faults:
            raise self.engine.faults.pop()
        for effect in commit.effects:
            if isinstance(effect, Cancel):
                self.orders.pop(effect.turn.id, None)
            elif isinstance(effect, Order):
                self.orders[effect.turn.id] = effect
            else:
                self.effects.append(effect)

    def set_clock(self, seconds):
        """The clock jumps, and no time passes."""
        self.now += seconds
        self.engine.move_to(self.now, passed_seconds=0)
        self.wait(0)

    def send(self, text="hello", bot="ada", conversation="dm", key="", sender="owner", **origin):
        made = Origin(bot, conversation, "message", "human", sender, **origin)
        return self.do(Admit(made, text, by=THE_OWNER), key)

    def event(self, topic="ci.passed", text="green", bot="ada", conversation="dm", **origin):
        made = Origin(bot, conversation, "event", "external", "owner", topic, **origin)
        return self.do(Admit(made, text, by=THE_OWNER))

    def order(self, who="ada"):
        """What is under way for it, or None. Of several Turns, the oldest's."""
        for _, order in sorted(self.orders.items()):
            if who == (ids.optional(ids.ASSIGNMENT, order.turn.assignment) or order.turn.bot):
                return order
        return None

    def ask(self, who="ada"):
        """The request that the model has before it."""
        order = self.order(who)
        assert isinstance(order, AskModel), f"{who} is not asking the model: {order}"
        transcript = Transcript.before(self.disk, order.turn.transcript, 0)
        return Ask(ModelRequest(order.kit.prompt, tuple(transcript.entries)))

    def _land(self, who, kind, outcome, *fields):
        order = self.order(who)
        assert isinstance(order, kind), f"{who} has no {kind.__name__} under way: {order}"
        del self.orders[order.turn.id]
        self.do(outcome(order.turn.id, order.flight, *fields))

    def answer(self, answer="ok", who="ada", usage=None, money=0):
        answer = numbered(say(answer) if isinstance(answer, str) else answer, self.ask(who))
        usage = usage or Usage(100, output_tokens=10)
        self._land(who, AskModel, RecordAnswer, "default", usage, money, answer)

    def use(self, tool, who="ada", /, **arguments):
        """Answer with one call to a tool on the Host's state, and give its result."""
        self.answer(call(tool, **arguments), who)
        return self.ask(who).results[-1]

    def trouble(
        self, kind, who="ada", message="the model said no", retry_after_seconds=0, usage=None
    ):
        fields = kind, message, retry_after_seconds, usage or Usage()
        self._land(who, AskModel, RecordTrouble, *fields)

    def result(self, result, who):
        self._land(who, RunTool, RecordResult, self.order(who).tool, result)

    def delegate(self, bot="ada", **message):
        """A whole Turn that creates an Assignment. Gives the Assignment's id."""
        self.send("please do it", bot, **message)
        made = self.use("create_assignment", bot, title="job", instructions="Do the job.")
        self.answer("started", bot)
        return made["assignment_id"]

    def _all(self, table, show, match):
        views = [show(self.disk, row) for _, row in sorted(self.disk.rows[table].items())]
        return [it for it in views if all(getattr(it, k) == v for k, v in match.items())]

    def sources(self, **match):
        return self._all(SOURCES, show_source, match)

    def turns(self, **match):
        return self._all(TURNS, show_turn, {"assignment_id": None} | match)

    def assignments(self, **match):
        return self._all(ASSIGNMENTS, show_assignment, match)

    def approvals(self, **match):
        return self._all(APPROVALS, show_approval, match)

    def alerts(self, **match):
        return self._all(ALERTS, show_alert, match)

    def said(self, author="bot", conversation="dm"):
        return [
            record.text
            for record in self.disk.facts
            if isinstance(fact := record.fact, MessageSent)
            and (fact.author, fact.conversation) == (author, conversation)
        ]
