"""A small agent on the SDK, as the worker of a real Host."""

import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from msgspec import json
from support.agents import AGENT, agents_log, delegating, quick_agent, task, with_agent
from support.crash_sweep import Life
from support.hosting import eventually, in_loop
from support.rig import NOON, write_home
from support.system_programs import program

from wakeful.core.agents import answers
from wakeful.core.approvals.rules import DecideApproval
from wakeful.core.bots.pausing import SetPause
from wakeful.core.erasure.forgetting import ForgetConversation, ForgetSource
from wakeful.core.errors import Mistake
from wakeful.core.kernel import ids
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.prompt import Usage
from wakeful.core.turns.stopping import ResumeAssignment, StopAssignment
from wakeful.core.turns.tables import TURNS
from wakeful.embed import ErrorKeepingModel, SettableClock, rehearse
from wakeful.host import Host, load
from wakeful.models.scripted import say
from wakeful.tools.agents.events import Events
from wakeful.tools.agents.folders import AgentFolder, SavedSession
from wakeful.tools.agents.meter import Meter, ReportedUsage

ADA = {"models": {"worker": "agent"}}


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    with quick_agent(tmp_path_factory.mktemp("agent")) as command:
        yield command


class Working(Life):
    async def start(self, *lines):
        source = await self.send("ada", task(*lines), key=str(lines))
        await self.until(lambda: self.records("assignment_created"))
        return source

    async def ask(self, operation, *fields):
        return await self.site.ingress.submit(operation(*fields, by=THE_OWNER), "")

    async def decide(self, decision, reason=None):
        await self.settle()
        id = ids.public(ids.APPROVAL, self.records("approval_asked")[-1].seq)
        await self.ask(DecideApproval, id, decision, reason)
        await self.settle()

    @property
    def assignment(self):
        return ids.public(ids.ASSIGNMENT, self.records("assignment_created")[0].seq)

    @property
    def turn(self):
        started = [it for it in self.records("turn_started") if it.fact.assignment]
        return self.site.disk.need(TURNS, started[-1].seq)

    def heard(self, kind="report"):
        admitted = self.records("source_admitted")
        return [(it.fact.origin.status, it.text) for it in admitted if it.fact.origin.kind == kind]

    def log(self, key):
        return agents_log(self.home, key)


@asynccontextmanager
async def hosting(home, settings, **profile):
    write_home(home, settings, ada=ADA | profile)
    clock, model = SettableClock(NOON), ErrorKeepingModel(delegating)
    host = Host(load(home), connect=lambda _: model, now=lambda: clock.now)
    async with host.running(listen=False) as site:
        yield Working(site, clock, model)


@in_loop
async def test_in_the_sandbox_its_steps_are_recorded_and_it_has_only_its_own_secret(
    tmp_path, monkeypatch
):
    program("bwrap")
    monkeypatch.setenv("THEIRS", "the-agents-key")
    monkeypatch.setenv("OTHER", "the-hosts-key")
    folders = {sys.prefix, sys.base_prefix, Path(AGENT).parent, *filter(None, sys.path)}
    shown = [str(it) for it in folders if not tmp_path.is_relative_to(it)]
    settings = with_agent([sys.executable, AGENT], credentials={"KEY": "THEIRS"})
    async with hosting(tmp_path, settings, sandbox={"read_only": shown}) as host:
        await host.start("LOOK", "RUN made", "SAY All done.")
        await host.decide("allow")
        assert host.heard() == [("completed", "All done.")]
        answered = "".join(it.text for it in host.records("model_answered"))
        assert "the key is [secret] None" in answered
        results = {it.fact.tool: json.decode(it.text) for it in host.records("tool_finished")}
        assert results["agent_execute"] == {"status": "completed", "output": "written"}
        assert host.log("answer") == ["allow_once"] and host.log("mode") == ["default"]
        assert host.turn.usage == Usage(700, output_tokens=70)
    assert (tmp_path / "workspaces/ada/made").read_text() == "ran\n"


@in_loop
async def test_a_denial_reaches_it_with_its_reason(tmp_path, command):
    async with hosting(tmp_path, with_agent(command)) as host:
        await host.start("RUN made", "SAY I may not.", "SAY OUTCOME: blocked")
        await host.decide("deny", "not that file")
        assert host.log("answer") == ["reject_once"]
        assert "denied by owner: not that file" in host.log("prompt")[-1]
        assert host.heard() == [("blocked", "I may not.")]
    assert not (tmp_path / "workspaces/ada/made").exists()


@in_loop
async def test_a_waiting_approval_holds_no_slot_outlasts_the_process_and_is_used_once(
    tmp_path, command
):
    settings = with_agent(command, wait_seconds=0.01) | {"max_running_assignments": 1}
    async with hosting(tmp_path, settings) as host:
        await host.start("RUN made", "SAY Made.")
        await eventually(lambda: host.log("cancelled"))
        await host.start("SAY Meanwhile.")
        await host.until(lambda: host.heard() == [("completed", "Meanwhile.")])
        await host.decide("allow")
        assert host.heard()[1:] == [("completed", "Made.")]
        assert len(host.log("loaded")) == len(host.records("approval_asked")) == 1
        await host.ask(ResumeAssignment, host.assignment, "\nRUN made\nRUN other")
        (tmp_path / "workspaces/ada/made").unlink()
        await host.settle()
        assert host.turn.hold == "approval"


@in_loop
async def test_a_spent_budget_ends_its_process_and_the_next_day_it_goes_on(tmp_path, command):
    async with hosting(tmp_path, with_agent(command), budget={"tokens_per_day": 50_000}) as host:
        await host.start("SPEND 60000", "LOOK", "HANG", "SAY Done.")
        await eventually(lambda: host.log("cancelled"))
        assert (host.turn.hold, host.turn.usage.input_tokens) == ("budget", 60_000)
        await host.advance(86_400)
        assert host.heard() == [("completed", "Done.")]
        assert "is unknown" in host.log("prompt")[-1]


@in_loop
async def test_a_pause_and_a_stop_reach_it(tmp_path, command):
    async with hosting(tmp_path, with_agent(command)) as host:
        await host.start("RUN made", "HANG")
        await host.settle()
        await host.ask(SetPause, "ada", True)
        await host.decide("allow")
        await eventually(lambda: host.log("cancelled"))
        assert host.turn.hold == "paused" and not (tmp_path / "workspaces/ada/made").exists()
        await host.ask(SetPause, "ada", False)
        await eventually(lambda: host.log("hanging"))
        await host.ask(StopAssignment, host.assignment)
        await eventually(lambda: len(host.log("cancelled")) == 2)
        assert host.turn.state == "stopped"


@in_loop
async def test_an_agent_that_dies_is_started_again_and_told(tmp_path, command):
    async with hosting(tmp_path, with_agent(command)) as host:
        await host.start("DIE", "SAY Back.")
        await host.advance(60)
        assert host.heard() == [("completed", "Back.")]
        assert "You were interrupted" in host.log("prompt")[-1]


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ({"command": ["no-such-agent"]}, "no-such-agent"),
        ({"command": ["sh", "-c", "echo no licence >&2; exit 4"]}, "exited with 4: no licence"),
        ({"command": ["true"], "credentials": ["NOT_SET"]}, "NOT_SET is not set"),
    ],
)
@in_loop
async def test_an_agent_that_cannot_start_fails_its_turn_with_the_cause(tmp_path, agent, cause):
    async with hosting(tmp_path, with_agent(**agent)) as host:
        await host.start("SAY Hello.")
        await host.settle()
        [(status, text)] = host.heard("notice")
        assert status == "failed" and cause in text


@pytest.mark.parametrize("whole", [True, False])
@in_loop
async def test_forgetting_removes_its_session(tmp_path, command, whole):
    async with hosting(tmp_path, with_agent(command)) as host:
        await host.start("SAY A private matter.")
        await host.settle()
        assert "A private matter." in host.log("prompt")[0]
        report = next(it for it in host.records("source_admitted") if it.fact.origin.assignment)
        if whole:
            await host.ask(ForgetConversation, "ada", "dm")
        else:
            await host.ask(ForgetSource, ids.public(ids.SOURCE, report.seq))
        await eventually(lambda: not list((tmp_path / "agents").iterdir()))


@in_loop
async def test_a_rehearsal_plays_the_agent_with_its_script(tmp_path):
    write_home(tmp_path, with_agent(["no-such-agent"]), ada=ADA)
    asked = []

    def script(ask):
        asked.append(ask.from_assignment)
        return say("done") if ask.from_assignment else delegating(ask)

    async with rehearse(tmp_path, script) as host:
        await host.send("ada", task("SAY Hello."))
        await host.settle()
    assert True in asked


@pytest.mark.parametrize(
    "profile",
    [
        {"model": "agent"},
        {"models": {"reviewer": "agent"}},
        {"models": {"coder": ["default", "agent"]}},
    ],
)
def test_an_agent_is_only_a_coder_or_a_worker(tmp_path, profile):
    with pytest.raises(Mistake, match="`agent` is an agent"):
        load(write_home(tmp_path, with_agent(["x"]), ada=profile))


def test_a_link_in_its_home_is_not_written_through(tmp_path):
    folder = AgentFolder(tmp_path, 1)
    folder.save(SavedSession(0))
    folder.write_files({})
    (folder.agents_home / ".codex").symlink_to(tmp_path)
    with pytest.raises(OSError):
        folder.write_files({".codex/config.toml": "x"})
    assert not (tmp_path / "config.toml").exists()


@pytest.mark.parametrize(
    ("text", "stop_reason", "transitions", "expected"),
    [
        ("Did it.", "end_turn", [], ("completed", "Did it.")),
        ("Did it.", "end_turn", ["submit"], ("submit", "Did it.")),
        ("Did it.\n**OUTCOME: `two`**", "end_turn", ["one", "two"], ("two", "Did it.")),
        ("No key.\noutcome: Blocked.", "end_turn", ["submit"], ("blocked", "No key.")),
        (
            "OUTCOME: failed\nis a quote",
            "end_turn",
            [],
            ("completed", "OUTCOME: failed\nis a quote"),
        ),
        ("", "refusal", ["submit"], ("failed", "The agent stopped early (refusal).")),
    ],
)
def test_its_last_line_chooses_a_report_or_a_transition(text, stop_reason, transitions, expected):
    given = json.decode(answers.closing(text, "id", stop_reason, transitions).calls[0].arguments)
    keys = ("status", "summary") if "status" in given else ("transition", "note")
    assert tuple(given[key] for key in keys) == expected


def test_half_a_character_and_a_short_key_do_not_spoil_a_step():
    events = Events(Meter(0), ["x", "a-long-secret"], 100)
    events.is_prompting = True
    call = {"toolCallId": "1", "status": "completed", "rawOutput": "fix a-long-secret \ud83d"}
    events.on_update({"sessionUpdate": "tool_call", **call})
    assert events.waiting[0].action.output == "fix [secret] ?"


def test_its_totals_add_only_what_its_steps_were_not_charged():
    meter = Meter(cost=1)
    for tokens in (1000, 1000, 1500):
        meter.note_context(tokens)
    assert (meter.take_usage(), meter.take_money(0.25)) == (Usage(2500, 1000), 0.25)
    meter.note_cost(3)
    meter.end_prompt(ReportedUsage(1600, 90, cached_read_tokens=1000))
    assert (meter.take_usage(), meter.take_money(0.25)) == (Usage(100, output_tokens=90), 1.75)
