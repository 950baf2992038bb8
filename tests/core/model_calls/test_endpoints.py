import pytest
from support.rig import MODEL, Rig

from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.prompt import Usage
from wakeful.core.transcripts.next_request import next_request
from wakeful.core.transcripts.transcript import Transcript
from wakeful.core.turns.stopping import StopTurn
from wakeful.models.scripted import call

NOW = {"policy": [{"name": "urgent", "match": {"kind": "event"}, "wake": "now"}]}
BOTS = {f"bot{number}": NOW for number in range(20)}
TWO = {"models": {"default": MODEL, "spare": MODEL | {"model": "spare"}}}


def callers(rig):
    return [order.turn.bot for order in rig.orders.values()]


def sent(rig, who="ada"):
    order = rig.order(who)
    request = next_request(Transcript.before(rig.disk, order.turn.transcript, 0), order)
    return "\n".join(entry.text for entry in request.entries)


def fail_until_held(rig, who="ada", kind="passing"):
    for _ in range(4):
        while not rig.order(who):
            rig.wait(0.5)
        rig.trouble(kind, who)


def test_rule_11_one_bots_retry_after_makes_all_wait_and_one_call_finds_out(tmp_path):
    rig = Rig(tmp_path, **BOTS)
    rig.event(bot="bot0")
    rig.trouble("busy", "bot0", retry_after_seconds=30)
    for bot in list(BOTS)[1:]:
        rig.event(bot=bot)
    rig.send(bot="bot19", conversation="chat")
    rig.wait(29)
    assert callers(rig) == []
    rig.wait(1)
    assert [order.turn.conversation for order in rig.orders.values()] == ["chat"]
    rig.answer(who="bot19")
    assert sorted(callers(rig)) == sorted(BOTS)


def test_rule_11_an_endpoint_has_a_cap_and_people_go_first(tmp_path):
    rig = Rig(tmp_path, {"models": {"default": MODEL | {"max_calls": 2}}}, **BOTS)
    for bot in list(BOTS)[:5]:
        rig.event(bot=bot)
    rig.send(bot="bot9")
    rig.send(bot="bot4")
    assert callers(rig) == ["bot0", "bot1"]
    rig.answer(who="bot0")
    rig.do(StopTurn(rig.turns(bot="bot1")[0].id, by=THE_OWNER))
    assert callers(rig) == ["bot4", "bot9"]


def test_rule_11_an_outage_that_all_meet_has_one_backoff_and_one_message(tmp_path):
    rig, calls = Rig(tmp_path, **BOTS), 0
    for bot in BOTS:
        rig.event(bot=bot)
    for _ in range(600):
        for bot in callers(rig):
            rig.trouble("passing", bot)
            calls += 1
        rig.wait(1)
    assert calls < len(BOTS) + 20 and len(rig.said("system")) == 1
    assert {it.hold for it in rig.turns()} == {"provider"}


def test_rule_11_spent_credit_holds_the_work_is_told_once_and_ends_by_itself(tmp_path):
    rig = Rig(tmp_path, ada=NOW)
    for number in range(60):
        rig.event(conversation=f"hook{number % 30}")
        if number == 40:
            rig.restart()
        while rig.order():
            rig.trouble("spent", message="insufficient_quota")
    told = [it for it in rig.disk.facts if it.type == "message_sent"]
    assert len(told) == 1 and "credit" in told[0].text
    rig.send("anyone?")
    rig.trouble("spent", message="insufficient_quota")
    _, to_the_person = rig.said("system")
    assert "insufficient_quota" in to_the_person
    rig.wait(60)
    while rig.order():
        rig.answer()
    assert {it.state for it in rig.sources()} == {"handled"}
    assert [it.state for it in rig.alerts()] == ["cleared"] and len(rig.said("system")) == 3


def test_rule_11_a_new_model_is_called_at_once(rig):
    rig.send()
    rig.trouble("busy", retry_after_seconds=21600)
    rig.configure({"models": {"default": MODEL | {"model": "another"}}})
    assert rig.order()


def test_rule_11_a_model_that_is_backing_off_is_passed_over_for_its_fallback(tmp_path):
    rig = Rig(tmp_path, TWO, ada={"model": ["default", "spare"]})
    rig.send()
    rig.trouble("busy", retry_after_seconds=30)
    assert rig.order().turn.asking == "spare"
    rig.use("list_assignments")
    assert rig.order().turn.asking == "spare"
    rig.wait(30)
    rig.answer(call("list_schedules"))
    assert rig.order().turn.asking == "default"


def test_rule_13_a_turn_that_its_provider_holds_takes_no_slot(tmp_path):
    rig = Rig(tmp_path, {"max_running_assignments": 1}, ada={"limits": {"parallel_turns": 1}})
    odd = rig.delegate()
    fail_until_held(rig, odd)
    other = rig.delegate()
    rig.send("odd", conversation="odd")
    fail_until_held(rig)
    rig.send()
    assert rig.order(other) and rig.order().turn.conversation == "dm"
    rig.wait(60)
    rig.answer(call("report_to_orchestrator", status="progress", summary="back"), odd)
    assert rig.turns(assignment_id=odd)[0].hold == "slot"


def test_rule_11_what_a_model_refuses_goes_to_its_fallback_and_then_leaves_the_prompt(tmp_path):
    profile = {"model": ["default", "spare"], "tools": {"shell": "allow"}}
    rig = Rig(tmp_path, TWO, ada=profile)
    job = rig.delegate()
    rig.answer(call("shell", command="cat it"), job)
    rig.result({"output": "TRIGGER"}, job)
    rig.trouble("refused", job)
    assert rig.order(job).turn.asking == "spare" and "TRIGGER" in sent(rig, job)
    rig.trouble("refused", job)
    rig.use("send_assignment_request", assignment_id=job, text="Go on.")
    assert "TRIGGER" not in sent(rig, job) and "cat it" in str(rig.ask(job).request.entries)


@pytest.mark.parametrize("trouble", ["rejected", "refused", "overflow"])
def test_rule_11_a_history_that_the_server_will_not_take_costs_one_turn(rig, trouble):
    rig.send("POISON")
    rig.answer()
    for text in ("first", "second", "third"):
        rig.send(text)
        while rig.order() and "POISON" in str(
            next_request(Transcript.before(rig.disk, "ada/dm", 0), rig.order())
        ):
            rig.trouble(trouble)
        if rig.order():
            rig.answer(f"about the {text}")
    assert rig.said() == ["ok", "about the second", "about the third"]
    assert ["goes on without" in it for it in rig.said("system")] == [False, True]


def test_rule_11_the_history_stays_if_a_request_without_it_is_refused_too(rig):
    rig.send("REMEMBER")
    rig.answer()
    for _ in range(2):
        rig.send()
        while rig.order():
            rig.trouble("rejected")
    rig.send()
    assert "REMEMBER" in sent(rig)


def test_rule_24_answers_that_break_off_are_held_at_the_budget(tmp_path):
    rig, calls = Rig(tmp_path, ada={"budget": {"tokens_per_day": 10_000}}), 0
    rig.send()
    while rig.order():
        rig.trouble("passing", usage=Usage(2500, output_tokens=4000))
        rig.wait(60)
        calls += 1
    assert (calls, rig.turns()[0].hold) == (2, "budget")


@pytest.mark.parametrize("how", ["crash", "clean stop", "stopped turn"])
def test_rule_24_a_call_whose_outcome_never_comes_is_counted_once_by_an_estimate(tmp_path, how):
    prices = {"input": 1, "output": 1}
    rig = Rig(tmp_path, {"models": {"default": MODEL | {"prices": prices}}})
    rig.send("word " * 3000)
    if how == "stopped turn":
        rig.do(StopTurn(rig.turns()[0].id, by=THE_OWNER))
    rig.restart(clean=how != "crash", paused=True)
    rig.restart()
    turn = rig.turns()[0]
    assert turn.usage.input_tokens > 5000 and turn.usage.output_tokens == 500 and turn.money


def test_rule_24_a_crash_between_tries_counts_nothing(rig):
    rig.send()
    rig.trouble("busy")
    rig.restart()
    assert rig.turns()[0].usage == Usage()


def test_rule_24_the_hosts_budget_holds_every_bot_and_keeps_a_tenth_for_people(tmp_path):
    rig = Rig(tmp_path, {"budget": {"tokens_per_day": 1000}}, ada=NOW, bob=NOW)
    rig.event()
    rig.answer(usage=Usage(900))
    rig.event(bot="bob")
    rig.restart()
    assert rig.orders == {} and ["wakeful.yaml" in it for it in rig.said("system")] == [True]
    rig.send(bot="bob", conversation="chat")
    rig.answer(who="bob")
    assert rig.orders == {}
    rig.wait(12 * 3600)
    assert rig.order("bob")


def serve(rig, trouble_with, seconds=600):
    """Plays a server for a while. `trouble_with(text)` gives its trouble with a request, if any."""
    for _ in range(seconds):
        while rig.order():
            order = rig.order()
            work = next_request(Transcript.before(rig.disk, "ada/dm", 0), order)
            trouble = trouble_with(str(work))
            rig.trouble(trouble) if trouble else rig.answer("fine")
        rig.wait(1)


def test_rule_11_a_history_that_always_gets_500_gives_way_when_the_person_writes_again(rig):
    rig.send("POISON")
    rig.answer()
    for text in ("first", "second"):
        assert rig.said() == ["ok"]
        rig.send(text)
        serve(rig, lambda sent: "POISON" in sent and "passing")
    assert rig.said() == ["ok", "fine"]
    assert [it.state for it in rig.sources()] == ["handled", "needs_repair", "handled"]


@pytest.mark.parametrize("failures", range(5, 12))
def test_rule_11_an_outage_costs_no_history_whenever_it_ends(rig, failures):
    rig.send("REMEMBER")
    rig.answer()
    rig.send()
    rig.trouble("lasting")
    rig.send("first")
    rig.send("second")
    left = iter(["rejected", *["passing"] * failures])
    serve(rig, lambda sent: next(left, None))
    rig.send()
    assert "REMEMBER" in sent(rig) and len(rig.turns(state="failed")) == 1


def test_rule_11_a_restart_in_a_hold_says_nothing_again(tmp_path):
    rig = Rig(tmp_path, {"models": {"default": MODEL | {"max_calls": 2}}}, **BOTS)
    for bot in BOTS:
        rig.event(bot=bot)
    for _ in range(2):
        while callers(rig):
            rig.trouble("spent", callers(rig)[0])
        rig.restart()
    assert len(rig.said("system")) == 1


def test_rule_11_turns_that_keep_failing_delay_no_other(tmp_path):
    rig = Rig(tmp_path, **BOTS)
    for bot in list(BOTS)[:8]:
        rig.event(bot=bot)
    for _ in range(100):
        rig.wait(1)
        for bot in callers(rig):
            rig.trouble("passing", bot)
    rig.event(bot="bot9")
    assert callers(rig) == ["bot9"]


def test_rule_11_what_only_a_fallback_would_answer_leaves_the_prompt_after_its_turn(tmp_path):
    rig = Rig(tmp_path, TWO, ada={"model": ["default", "spare"]})
    rig.send("TRIGGER")
    rig.trouble("refused")
    rig.use("list_assignments")
    assert "TRIGGER" in sent(rig)
    rig.answer()
    rig.send()
    assert "TRIGGER" not in sent(rig)
