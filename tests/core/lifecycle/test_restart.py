from support.rig import Rig, report

from wakeful.core.bots.pausing import SetPause
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.turns.effects import RunTool
from wakeful.models.scripted import call

ALLOWED = {"tools": {"shell": "allow", "web_fetch": "allow"}}


def test_rule_19_a_start_that_owes_nothing_does_nothing(rig):
    job = rig.delegate()
    for step in (report("progress"), call("shell", command="true")):
        rig.answer(step, job)
    before, seq = (rig.sources(), rig.turns(), rig.assignments()), rig.disk.last_seq()
    rig.restart(after_seconds=3600)
    assert (rig.sources(), rig.turns(), rig.assignments()) == before
    assert ([it.type for it in rig.disk.records(seq)], rig.orders) == (["host_started"], {})


def test_rule_20_a_turn_goes_on_under_its_number_from_its_last_step(rig):
    rig.send()
    rig.use("create_assignment", title="job", instructions="Do it.")
    asked = rig.ask()
    rig.restart()
    assert rig.ask() == asked
    rig.answer()
    assert ([it.number for it in rig.turns()], len(rig.assignments())) == ([1], 1)


def test_rule_20_a_started_call_runs_again_only_if_it_is_safe_to_repeat(tmp_path):
    rig = Rig(tmp_path, ada=ALLOWED)
    unsafe, safe = rig.delegate(), rig.delegate()
    rig.answer(call("shell", command="make deploy"), unsafe)
    rig.answer(call("web_fetch", url="http://127.0.0.1:9/"), safe)
    rig.restart()
    assert "outcome unknown" in rig.ask(unsafe).results[0]["error"]
    assert isinstance(rig.order(safe), RunTool)


def test_rule_21_after_three_resumes_the_turn_fails_and_other_bots_go_on(tmp_path):
    rig = Rig(tmp_path, ada={}, bob={})
    job = rig.delegate("bob")
    rig.send("poison")
    for _ in range(3):
        rig.restart()
    assert rig.order() and rig.order(job)
    rig.restart()
    assert [it.state for it in rig.turns(bot="ada")] == ["failed"] and rig.order() is None
    assert 'status="interrupted"' in rig.ask("bob").news


def test_rule_21_progress_a_clean_stop_and_a_hold_do_not_count(rig):
    rig.send()
    for _ in range(3):
        rig.restart()
    rig.use("list_assignments")
    for _ in range(5):
        rig.restart(clean=True)
    rig.trouble("passing", retry_after_seconds=600)
    for _ in range(5):
        rig.restart()
    rig.answer()
    assert [it.state for it in rig.turns()] == ["succeeded"]


def test_rule_22_a_digest_that_fell_due_fires_once_marked_late(rig):
    rig.event()
    rig.restart(after_seconds=86400)
    assert "late" in rig.ask().news
    rig.answer()
    rig.restart()
    assert [it.late for it in rig.turns()] == [True]


def test_rule_22_a_paused_start_holds_everything_until_a_person_resumes(rig):
    job = rig.delegate()
    rig.send()
    rig.restart(paused=True)
    rig.restart()
    assert (rig.orders, rig.turns()[-1].state) == ({}, "held")
    rig.do(SetPause("", False, by=THE_OWNER))
    assert rig.order() and rig.order(job)


def test_the_work_of_a_bot_whose_profile_is_gone_is_held_until_it_is_back(tmp_path):
    rig = Rig(tmp_path, ada={}, bob={})
    job = rig.delegate("bob")
    (tmp_path / "bots/bob.yaml").unlink()
    rig.configure(ada={})
    rig.answer(report("completed"), job)
    assert rig.orders == {}
    rig.configure(bob={})
    assert rig.order("bob") and rig.order(job)
