"""A model and outside tools that do anything at all, and the step that an actor takes with them."""

from collections import Counter

from msgspec import json
from simulation.people import names_in
from support.rig import report, together

from wakeful.core.assignments.rows import ASSIGNMENTS
from wakeful.core.prompt import Answer, Call, Usage
from wakeful.core.sources.files import File
from wakeful.core.sources.tables import SOURCES
from wakeful.core.transcripts.compaction import CompactionPlan
from wakeful.core.transcripts.next_request import next_request
from wakeful.core.turns.outcomes import (
    RecordAnswer,
    RecordNotes,
    RecordResult,
    RecordSummary,
    RecordTrouble,
)
from wakeful.core.turns.tool_results import WithImages
from wakeful.models.scripted import Ask, call, numbered, say
from wakeful.tools.builtin.attachments import SendFile, TakeIn
from wakeful.tools.memory.notes import Saved
from wakeful.tools.replies import PlanReply

TROUBLES = "passing", "passing", "passing", "busy", "spent", "lasting", "overflow", "refused"
QUIRKS = [
    ("an aside", "rejected"),
    ("meanwhile", "refused"),
    ("at length", "overflow"),
    ("And more.", "passing"),
]
BAD_ANSWERS = [
    Answer(flaw="it ended for an unknown reason"),
    Answer('<tool_call>{"name": "stay_silent"}</tool_call>'),
    Answer(calls=(Call("", "list_assignments", "{}"),) * 60),
]


class Model:
    """Once `is_calm`, it closes each Turn at its next step."""

    def __init__(self, random, people, subject):
        self.random, self.people, self.subject, self.is_calm = random, people, subject, False
        self.trouble_rate = random.choice([0, 0.05, 0.1, 0.3])
        # The server's quirks: what it does with a request that shows a certain text.
        self.quirks = random.sample(QUIRKS, random.choice([0, 0, 1, 2]))
        # By bot: the tries that reached the model.
        self.reached = Counter()

    def step(self, order, transcript):
        """The outcome of an order to ask the model."""
        turn, random = order.turn, self.random
        flight = turn.id, order.flight
        if not turn.assignment and transcript.is_fresh() and random.random() < 0.3:
            return RecordNotes(*flight, "a note")
        work = next_request(transcript, order)
        plan = work if isinstance(work, CompactionPlan) else None
        request = plan.request if plan else work
        shown = json.encode(tuple(request.entries)).decode()
        tokens = (order.kit.size_bytes + len(shown)) // 3
        usage = Usage(tokens, random.choice([0, tokens // 2]), 0, 50)
        if trouble := self._trouble(shown):
            wait_seconds = random.choice([0, 0, 0, 120])
            if trouble not in ("passing", "refused") or random.random() < 0.5:
                return RecordTrouble(*flight, trouble, "no answer", wait_seconds)
            self.reached[turn.bot] += 1
            return RecordTrouble(*flight, trouble, "it broke off", wait_seconds, usage)
        self.reached[turn.bot] += 1
        paid = turn.asking, usage, 0
        if plan:
            # It names the texts that it was made from, so that a forgotten one can be looked for.
            about = " ".join(["A summary of", *sorted(names_in(request.entries[0].text))])
            summary = plan.summary_in(Answer(about, cut=random.random() < 0.25))
            return RecordSummary(*flight, *paid, summary, plan.kept)
        answer = say("done") if self.is_calm else self._answer(turn)
        return RecordAnswer(*flight, *paid, numbered(answer, Ask(request)))

    def _trouble(self, shown):
        if self.is_calm:
            return None
        if self.random.random() < self.trouble_rate:
            return self.random.choice(TROUBLES)
        return next((trouble for text, trouble in self.quirks if text in shown), None)

    def result(self, order):
        result = self.random.choice([{"output": "ok"}, {"error": "no"}, {"output": "x" * 40_000}])
        if self.random.random() < 0.1:
            result = WithImages(result, (File("image 1", "image/png", b"\x89PNG"),))
        result = self.subject.result(order) or self._change_result(order) or result
        return RecordResult(order.turn.id, order.flight, order.tool, result)

    def _change_result(self, order):
        """Some tools give a Change, which the Host decides with the result."""
        turn = order.turn
        if order.tool.name == "send_file":
            return SendFile(turn, File("total.csv", "text/csv", b"a file"))
        if order.tool.name == "save_note" and order.arguments.reply:
            saved = PlanReply(turn, order.arguments.reply, Saved("notes", "saved"))
            return self.random.choice([saved, Saved("notes", "unchanged", "No."), {"error": "no"}])
        if order.tool.name == "read_attachment":
            rows = self.people.disk.rows[SOURCES].values()
            here = turn.bot, turn.conversation
            sources = [it for it in rows if it.files and (it.origin.bot, it.conversation) == here]
            return sources and TakeIn(turn, self.random.choice(sources), {"text": "a file"})
        return None

    def _answer(self, turn):
        random = self.random
        if random.random() < 0.03:
            return random.choice(BAD_ANSWERS)
        if random.random() < (0.25 if turn.assignment else 0.45):
            text = random.choice(["", *["an answer"] * 6, "at length " * 400])
            return Answer(text, cut=random.random() < 0.05)
        calls = [self._call(turn) for _ in range(random.choice([1, 1, 1, 2, 3]))]
        return together(*calls, text=random.choice(["", "", "an aside"]))

    def _call(self, turn):
        if self.random.random() < 0.07:
            return self._bad_call()
        if self.random.random() < 0.65 and (of_the_subject := self.subject.call(turn)):
            return of_the_subject
        return self._assignment_call(turn) if turn.assignment else self._orchestrator_call(turn)

    def _bad_call(self):
        name = self.random.choice(["shell", "create_assignment", "report_to_orchestrator", "nope"])
        arguments = self.random.choice(["", "{", "[]", '{"command": 3}', '{"status": "great"}'])
        return Answer(calls=(Call("", name, arguments),))

    def _orchestrator_call(self, turn):
        here = turn.bot, turn.conversation
        id = self.people.id(ASSIGNMENTS, lambda row: (row.bot, row.conversation) == here)
        source = self.people.id(SOURCES, lambda row: (row.origin.bot, row.conversation) == here)
        return self.random.choice(
            [
                *[call("create_assignment", title="job", instructions="Do the job.")] * 4,
                *[call("create_assignment", title="job", instructions="Do it.", reply="On it.")]
                * 2,
                *[call("send_assignment_request", assignment_id=id, text="And more.")] * 2,
                call("stop_assignment", assignment_id=id, reply=self.random.choice(["", "Off."])),
                *[call("inspect_assignment", assignment_id=id)] * 2,
                call("list_assignments"),
                call("send_message", text="meanwhile"),
                call("stay_silent"),
                call("read_inbox", id=self.random.choice([source, ""])),
                call("save_note", text="a fact", reply=self.random.choice(["", "Noted."])),
                call("web_search", query="tea"),
                call("shell", command="true"),
            ]
        )

    def _assignment_call(self, turn):
        status = self.random.choice(["progress", "progress", "completed", "blocked", "failed"])
        return self.random.choice(
            [
                *[report(status, expects_reply=self.random.random() < 0.15)] * 3,
                report(status, final=True),
                *[call("shell", command=f"echo {self.random.randrange(3)}")] * 2,
                call("read_file", path="notes.txt"),
                call("read_attachment", file_id="file_000001"),
                call("send_file", path="total.csv"),
                call("web_search", query="tea"),
                call("web_fetch", url=f"https://{self.random.choice('aab')}.test/"),
            ]
        )
