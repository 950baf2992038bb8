import json

import pytest
from simulation.run import history
from support.journals import cli, cli_json
from support.rig import NOON, Rig, report

from wakeful.core.bots.pausing import SetPause
from wakeful.core.erasure.forgetting import ForgetSource
from wakeful.core.errors import Mistake
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.kernel.state import State
from wakeful.core.prompt import Usage
from wakeful.core.sources.rules import RepairInbox
from wakeful.core.sources.tables import SOURCES
from wakeful.inspector.past_inbox import OPEN, bots_in, inbox_at
from wakeful.inspector.usage import spending
from wakeful.store.memory import MemoryDisk


@pytest.fixture
def busy(tmp_path):
    rig = Rig(tmp_path, ada={}, bob={})
    rig.send("first \x1b[31m\nline")
    rig.answer("one")
    rig.wait(3600)
    rig.send("second", "bob")
    rig.answer("two", "bob")
    return rig


def texts(rig, *words):
    facts = cli_json(rig, "journal", "log", "--type", "message_*", *words)
    return [fact["text"] for fact in facts]


def test_the_log_has_every_fact_in_order_with_named_fields_and_its_text(busy):
    facts = cli_json(busy, "journal", "log")
    assert [(it["seq"], it["type"], it["text"]) for it in facts] == [
        (it.seq, it.type, it.text) for it in busy.disk.facts
    ]
    assert (facts[1]["id"], facts[1]["verdict"]["rule"]) == ("src_000002", "default:message")


@pytest.mark.parametrize("command", ["usage", "journal log", "journal state", "journal stats"])
def test_a_mistyped_bot_is_an_error_and_a_removed_one_is_not(busy, tmp_path, command):
    with pytest.raises(Mistake, match="there is no bot 'adda'; did you mean `ada`"):
        cli(busy, *command.split(), "adda")
    before = cli_json(busy, *command.split(), "bob")
    (tmp_path / "bots/bob.yaml").unlink()
    assert cli_json(busy, *command.split(), "bob") == before


def test_the_log_can_be_filtered(busy):
    assert texts(busy, "bob") == texts(busy, "--tail", 1) == ["two"]
    assert texts(busy, "--since", "2027-01-15T12:30Z") == texts(busy, "--grep", "TWO") == ["two"]
    assert texts(busy, "--until", "2027-01-15T12:30Z") == ["one"]
    assert texts(busy, "--about", busy.turns()[0].id) == texts(busy, "-n", 1, "ada")
    assert texts(busy, "--after", busy.disk.last_seq()) == texts(busy, "--tail", 0) == []
    with pytest.raises(Mistake, match="the types are"):
        texts(busy, "--type", "sauce")


def test_no_text_controls_the_terminal_or_passes_for_a_line_of_the_log(busy):
    assert len(cli(busy, "journal", "log").splitlines()) == busy.disk.last_seq()
    turn = busy.turns()[0].id
    for words in ["log"], ["show", 2], ["why", turn], ["prompt", turn], ["state", "--at", 2]:
        printed = cli(busy, "journal", *words)
        assert "first" in printed and "\x1b" not in printed


def test_show_gives_a_fact_and_how_its_thing_stands_now(busy):
    [shown] = cli_json(busy, "journal", "show", "src_000002")
    assert (shown["origin"]["kind"], shown["now"]["state"]) == ("message", "handled")


def test_stats_count_the_turns_that_each_sort_of_source_woke(busy):
    [stats] = cli_json(busy, "journal", "stats", "bob")
    assert [(it["bot"], it["sources"], it["turns"]) for it in stats["sources"]] == [("bob", 1, 1)]


def test_state_takes_a_time_or_a_seq(rig):
    event = rig.event()
    rig.wait(600)
    rig.wait(5)
    rig.answer()

    def states(at):
        items = cli_json(rig, "journal", "state", "--at", at)[0]["items"]
        return [(it["id"], it["state"]) for it in items]

    assert states("2027-01-15T11:00Z") == states("2027-01-15T13:00Z") == []
    assert states("2027-01-15T12:00Z") == states(2) == [(event.id, "pending")]
    assert states("2027-01-15T12:10:01Z") == [(event.id, "observed")]
    with pytest.raises(Mistake, match="is not a date"):
        states("yesterday")


def assert_the_past_is_as_a_replay_gives_it(disk, every):
    replayed = State(MemoryDisk())
    for record in disk.facts:
        replayed.apply(record)
        if record.seq % every == 0:
            rows = replayed.memory[SOURCES].values()
            found = [it for bot in bots_in(disk) for it in inbox_at(disk, bot, record.seq)]
            assert {it.id: it.state for it in found} == {
                it.id: it.state for it in rows if it.state in OPEN
            }, record.seq


@pytest.mark.parametrize("seed", range(6))
def test_the_past_inbox_is_what_a_replay_gives(seed):
    assert_the_past_is_as_a_replay_gives_it(history(seed).disk, every=7)


def test_a_forgotten_source_was_pending_if_it_was_new_or_retried(rig):
    broken, retried = rig.send("a"), rig.event(conversation="ci")
    rig.trouble("lasting")
    rig.do(ForgetSource(broken.id, by=THE_OWNER))
    rig.wait(600)
    rig.trouble("lasting")
    rig.do(SetPause("ada", True, by=THE_OWNER))
    rig.do(RepairInbox("ada", "retry", by=THE_OWNER))
    for source in retried, rig.event():
        rig.do(ForgetSource(source.id, by=THE_OWNER))
    assert len(rig.sources(state="dismissed")) == 3
    assert_the_past_is_as_a_replay_gives_it(rig.disk, every=1)


def test_the_past_inbox_reads_few_facts_however_long_the_journal(rig, monkeypatch):
    for _ in range(100):
        rig.send()
        rig.answer()
    seq, read, record = int(rig.sources()[50].id[4:]), [], rig.disk.record
    monkeypatch.setattr(rig.disk, "record", lambda seq: read.append(seq) or record(seq))
    assert len(list(inbox_at(rig.disk, "ada", seq))) == 1
    assert len(read) < 20


def test_usage_counts_an_assignment_to_the_rule_that_began_its_chain(tmp_path):
    rig = Rig(
        tmp_path, ada={"policy": [{"name": "red", "match": {"kind": "event"}, "wake": "now"}]}
    )
    rig.event()
    first = rig.use("create_assignment", title="find it", instructions="Go.")["assignment_id"]
    rig.answer()
    rig.answer(report("completed"), first, Usage(1000, 600, 0, 50), money=0.25)
    second = rig.use("create_assignment", title="fix it", instructions="Go.")["assignment_id"]
    rig.wait(86400)
    rig.answer("done", second, Usage(7, output_tokens=1))

    def rows(*words):
        return cli_json(rig, "usage", *words)[0]["items"]

    assert [
        (it["assignment_id"], it["rule"], it["input_tokens"], it["cached_tokens"], it["money"])
        for it in rows("--by", "rule,assignment")
    ] == [
        (None, "default:report", 100, 0, 0),
        (None, "red", 200, 0, 0),
        (first, "red", 400, 600, 0.25),
        (second, "red", 7, 0, 0),
    ]
    days = [(it["day"], it["calls"]) for it in rows("--by", "day")]
    assert days == [("2027-01-15", 4), ("2027-01-16", 1)]
    assert [it["calls"] for it in rows("--since", "2027-01-16")] == [1]
    assert "leaves out 4 calls with no price" in cli(rig, "usage")


def test_usage_adds_up_to_what_the_turns_spent_however_it_is_grouped():
    disk = history(1).disk
    calls = [it.fact.usage for it in disk.facts if hasattr(it.fact, "usage")]
    for by in ["bot"], ["day", "model"], ["assignment", "rule"]:
        items = spending(disk, by, since=NOON).items
        assert sum(it.output_tokens for it in items) == sum(it.output_tokens for it in calls) > 0
        assert "(none)" not in [it.rule for it in items]


def test_prompt_shows_the_request_that_failed_and_leaves_it_out_of_the_next(rig):
    rig.send("POISON")
    rig.trouble("lasting")
    rig.send("fine")
    rig.answer()
    [failed], [answered] = (cli_json(rig, "journal", "prompt", it.id) for it in rig.turns())
    assert failed["usage"] is None and "POISON" in json.dumps(failed["entries"])
    assert answered["usage"] and "POISON" not in json.dumps(answered["entries"])
