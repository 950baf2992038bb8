from support.rig import MODEL, Rig, report

from wakeful.core.bots.pausing import SetPause
from wakeful.core.budgets.prices import Prices, price_of
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.prompt import Usage
from wakeful.core.sources.rules import RepairInbox
from wakeful.core.turns.stopping import StopTurn
from wakeful.models.scripted import call

SMALL = {"budget": {"tokens_per_day": 1000}}
LOOK = call("list_assignments")


def test_rule_23_a_turn_stops_at_its_step_limit_and_says_so_once(tmp_path):
    rig = Rig(tmp_path, ada={"limits": {"turn_steps": 3, "assignment_steps": 2}})
    job = rig.delegate()
    rig.answer(report("progress"), job)
    rig.answer(report("progress"), job)
    assert "assignment_steps" in rig.ask().news
    for _ in range(3):
        rig.answer(LOOK)
    assert rig.orders == {} and ["3 steps" in it for it in rig.said("system")] == [True]


def test_rule_23_a_chain_of_turns_stops_at_its_bound_until_a_person_retries(tmp_path):
    rig = Rig(tmp_path, ada={"limits": {"chain_turns": 6}})
    job = rig.delegate()
    while rig.order(job):
        rig.answer(report("blocked", expects_reply=True), job)
        if rig.order():
            rig.use("send_assignment_request", assignment_id=job, text="again")
            rig.answer(call("stay_silent"))
    assert len(rig.turns()) + len(rig.turns(assignment_id=job)) == 6
    assert ["chain_turns" in it for it in rig.said("system")] == [True]
    rig.do(RepairInbox("ada", "retry", by=THE_OWNER))
    assert rig.order().turn.depth == 1


def test_rule_23_a_result_is_cut_to_what_a_model_may_see(tmp_path):
    rig = Rig(tmp_path, ada={"tools": {"shell": "allow"}})
    job = rig.delegate()
    rig.answer(call("shell", command="yes"), job)
    rig.result({"output": '"\0é' * 100_000}, job)
    assert "cut" in rig.ask(job).results[0]
    assert 20_000 < len(rig.ask(job).request.entries[-1].text.encode()) <= 32 << 10


def test_rule_24_a_spent_budget_holds_the_bot_across_a_restart_until_it_renews(tmp_path):
    rig = Rig(tmp_path, ada=SMALL)
    rig.send()
    rig.answer(LOOK, usage=Usage(1000))
    rig.send("waits")
    rig.restart()
    assert (rig.orders, rig.turns()[0].state, len(rig.said("system"))) == ({}, "held", 1)
    assert [it.text for it in rig.sources(state="pending")] == ["waits"]
    rig.wait(12 * 3600)
    assert "waits" in rig.ask().news and len(rig.turns()) == 1


def test_rule_24_raising_the_budget_lets_work_go_on(tmp_path):
    rig = Rig(tmp_path, ada=SMALL)
    job = rig.delegate()
    rig.answer(report("completed"), job, Usage(1000))
    assert rig.orders == {}
    rig.configure(ada={"budget": {"tokens_per_day": 5000}})
    assert rig.order() and rig.order(job)


def test_rule_24_cached_input_counts_at_a_tenth(tmp_path):
    rig = Rig(tmp_path, ada=SMALL)
    rig.send()
    rig.answer(LOOK, usage=Usage(9000, cached_tokens=9000))
    assert rig.order()


def test_rule_24_a_held_turn_gives_way_to_a_person_or_takes_the_message_in(tmp_path):
    rig = Rig(tmp_path, ada=SMALL)
    rig.event()
    rig.wait(600)
    rig.answer(LOOK, usage=Usage(900))
    assert rig.order() is None
    rig.send(conversation="chat")
    rig.answer("from the reserve", usage=Usage(10))
    assert [it.state for it in rig.turns()] == ["held", "succeeded"]
    rig.send("and here?")
    assert (rig.order().turn.number, "and here?" in rig.ask().news) == (1, True)


def test_a_budget_in_money_holds_the_bot_too(tmp_path):
    models = {"default": MODEL | {"prices": {"input": 3, "output": 15}}}
    rig = Rig(tmp_path, {"models": models}, ada={"budget": {"money_per_day": 2}})
    rig.send()
    rig.answer(LOOK, money=2)
    assert rig.turns()[0].hold == "budget"


def test_each_kind_of_token_has_its_price():
    usage = Usage(4_000_000, 2_000_000, 1_000_000, 1_000_000)
    assert price_of(usage, Prices(input=3, output=15, cached=0.5, cache_write=4)) == 3 + 1 + 4 + 15
    assert price_of(usage, Prices(input=3, output=15)) == 12 + 15


def test_rule_25_a_pause_lets_the_step_under_way_finish_and_starts_no_other(tmp_path):
    rig = Rig(tmp_path, ada={}, bob={})
    rig.send()
    rig.do(SetPause("ada", True, by=THE_OWNER))
    rig.answer(call("create_assignment", title="job", instructions="Do it."))
    rig.send(bot="bob")
    assert (rig.order(), rig.assignments(), bool(rig.order("bob"))) == (None, [], True)
    rig.do(SetPause("ada", False, by=THE_OWNER))
    assert len(rig.assignments()) == 1


def test_rule_25_a_stopped_turn_that_answers_no_one_leaves_its_sources_for_a_person(rig):
    rig.event()
    rig.wait(600)
    assert rig.do(StopTurn(rig.turns()[0].id, by=THE_OWNER)).state == "stopped"
    rig.restart()
    assert (rig.orders, rig.sources()[0].state) == ({}, "needs_repair")
