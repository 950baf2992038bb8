import pytest
from support.rig import MODEL, Rig

from wakeful.core.alerts.connections import NoteConnection
from wakeful.core.erasure.forgetting import ForgetConversation, ForgetSource
from wakeful.core.errors import Refusal
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.outbox.rows import DELIVERIES
from wakeful.core.prompt import Usage
from wakeful.core.sources.rules import DismissPending, RepairInbox, RepairSource
from wakeful.core.turns.stopping import ResumeAssignment, StopAssignment, StopTurn

NOW = {"policy": [{"name": "all", "wake": "now"}]}
CHAT = {"channels": {"telegram": {"token_env": "T", "owners": [1], "chats": [-5]}}}
HOURLY = {"schedules": [{"name": "plan", "cron": "0 * * * *", "text": "Plan."}]}
TWO_MODELS = {"models": {"default": MODEL, "spare": MODEL | {"model": "spare"}}}


def open_causes(rig):
    return [it.cause.partition("/")[0] for it in rig.alerts(state="open")]


def leads(rig):
    return [it.partition(":")[0] for it in rig.said("system")]


def sent_to(rig, chat):
    rows = rig.disk.rows[DELIVERIES].values()
    return [rig.disk.text(it.message) for it in rows if it.conversation == chat]


def test_a_failure_in_a_hooks_conversation_reaches_dm_and_the_owners_chat_once(tmp_path):
    rig = Rig(tmp_path, ada=NOW | CHAT)
    for number in range(3):
        rig.event(conversation=f"hook{number}")
        rig.trouble("refused", message="it would rather not")
        rig.restart()
    (told,) = rig.said("system")
    assert "it would rather not" in told and "wakeful retry --all ada" in told
    assert sent_to(rig, "telegram:1") == [told]
    assert [(it.cause, it.count) for it in rig.alerts()] == [("failed/ada", 3)]
    rig.do(RepairInbox("ada", "retry", by=THE_OWNER))
    rig.restart()
    while rig.order():
        assert open_causes(rig) == ["failed"]
        rig.answer()
    assert leads(rig) == ["Alert", "Cleared"]


@pytest.mark.parametrize("conversation", ["dm", "telegram:1", "telegram:-5"])
def test_a_person_hears_of_each_failure_and_an_owner_hears_no_copy(tmp_path, conversation):
    rig = Rig(tmp_path, ada=CHAT)
    rig.send(conversation=conversation)
    rig.trouble("lasting")
    assert len(rig.said("system")) == len(sent_to(rig, "telegram:1")) == 1
    rig.send(conversation=conversation)
    rig.trouble("lasting")
    assert len(rig.said("system", conversation)) == 2 and len(rig.alerts()) == 1


def test_a_schedule_with_a_bad_key_is_one_alert_and_one_copy_and_mends_itself(tmp_path):
    rig = Rig(tmp_path, ada=HOURLY)
    for _ in range(5):
        rig.wait(3600)
        rig.trouble("lasting", message="HTTP 401")
        assert len(rig.sources(state="needs_repair")) == 1
    assert [(it.count, "HTTP 401" in it.text) for it in rig.alerts()] == [(5, True)]
    rig.wait(3600)
    rig.use("list_schedules")
    rig.answer()
    assert not rig.sources(state="needs_repair") and not open_causes(rig)
    assert leads(rig) == ["Turn 1 failed", "Cleared"]


def test_one_bad_key_is_one_alert_for_all_bots_and_goes_with_the_last_dismissal(tmp_path):
    rig = Rig(tmp_path, ada=NOW, bob=NOW)
    for bot in ("ada", "bob"):
        rig.event(bot=bot)
        rig.trouble("lasting", bot)
    for bot in ("ada", "bob"):
        rig.restart()
        assert open_causes(rig) == ["refused"]
        rig.do(RepairInbox(bot, "dismiss", by=THE_OWNER))
    assert leads(rig) == ["Turn 1 failed", "Cleared"]


def test_work_that_a_bad_key_failed_keeps_an_alert_when_the_model_is_replaced(tmp_path):
    rig = Rig(tmp_path)
    rig.send()
    rig.trouble("lasting")
    rig.configure({"models": {"default": MODEL | {"model": "another"}}})
    assert open_causes(rig) == ["failed"]


def test_a_bad_key_is_told_even_while_a_fallback_answers(tmp_path):
    rig = Rig(tmp_path, TWO_MODELS, ada={"model": ["default", "spare"]})
    rig.send()
    rig.trouble("lasting")
    rig.answer()
    assert open_causes(rig) == ["refused"]
    rig.send()
    rig.answer()
    assert leads(rig) == ["Alert", "Cleared"]


@pytest.mark.parametrize("how", [StopAssignment, ResumeAssignment])
def test_an_assignment_that_fails_where_no_one_reads_is_an_alert(tmp_path, how):
    rig = Rig(tmp_path)
    id = rig.delegate(conversation="ops")
    rig.trouble("refused", id)
    rig.answer("It failed.")
    rig.restart()
    assert open_causes(rig) == ["assignment"] and id in rig.said("system")[0]
    rig.do(how(id, by=THE_OWNER))
    if rig.order(id):
        rig.answer("Done.", id)
    assert leads(rig) == ["Alert", "Cleared"]


def test_what_a_person_stopped_raises_no_alert(tmp_path):
    rig = Rig(tmp_path)
    rig.send()
    rig.do(StopTurn(rig.turns()[0].id, by=THE_OWNER))
    rig.restart()
    assert not rig.alerts()


def test_an_outage_costs_two_messages_across_restarts_and_a_change_of_model(tmp_path):
    rig = Rig(tmp_path, ada=NOW)
    for number in range(40):
        rig.event(conversation=f"hook{number % 5}")
        if number % 10 == 9:
            rig.restart()
        while rig.order():
            rig.trouble("busy")
        rig.wait(60)
    assert open_causes(rig) == ["outage"]
    rig.configure({"models": {"default": MODEL | {"model": "another"}}}, ada=NOW)
    while rig.order():
        rig.answer()
    assert leads(rig) == ["Alert", "Cleared"]


@pytest.mark.parametrize("how", ["midnight", "raised", "down at midnight"])
def test_a_spent_budget_clears_when_there_is_room(tmp_path, how):
    rig = Rig(tmp_path, ada=NOW | {"budget": {"tokens_per_day": 100}})
    rig.event()
    rig.answer(usage=Usage(500))
    rig.event()
    rig.restart()
    assert open_causes(rig) == ["budget"]
    if how == "raised":
        rig.configure(ada=NOW)
    elif how == "midnight":
        rig.wait(12 * 3600)
    else:
        rig.restart(after_seconds=13 * 3600)
    assert leads(rig) == ["Alert", "Cleared"]


def test_a_passive_rule_that_fills_the_backlog_is_told_and_can_be_dismissed(tmp_path, monkeypatch):
    monkeypatch.setattr("wakeful.core.sources.rules.DISMISSED_AT_ONCE", 2)
    rules = [{"name": "log", "match": {"kind": "event"}, "wake": "passive", "route": "void"}]
    rig = Rig(tmp_path, {"door": {"max_pending": 4}}, ada={"policy": rules})
    first, *_ = [rig.event() for _ in range(4)]
    with pytest.raises(Refusal, match="pending"):
        rig.event()
    assert open_causes(rig) == ["backlog"]
    assert rig.do(DismissPending("ada", "dm", by=THE_OWNER)).count == 0
    assert rig.do(RepairSource(first.id, "dismiss", by=THE_OWNER)).state == "dismissed"
    assert leads(rig) == ["Alert", "Cleared"]
    answers = [rig.do(DismissPending("ada", by=THE_OWNER)) for _ in range(2)]
    assert [(it.count, it.more) for it in answers] == [(2, True), (1, False)]


@pytest.mark.parametrize("how", ["put back", "ended"])
def test_a_renamed_bots_work_is_told_in_another_bots_dm_and_can_be_reached(tmp_path, how):
    rig = Rig(tmp_path)
    rig.send()
    rig.event(conversation="later")
    (tmp_path / "bots" / "ada.yaml").unlink()
    rig.configure(eve={})
    assert open_causes(rig) == ["gone"] and "bots/ada.yaml" in rig.said("system")[0]
    if how == "put back":
        rig.configure(ada={})
    else:
        rig.do(StopTurn(rig.turns()[0].id, by=THE_OWNER))
        with pytest.raises(Refusal, match="no bot"):
            rig.do(RepairInbox("ada", "retry", by=THE_OWNER))
        rig.do(RepairInbox("ada", "dismiss", by=THE_OWNER))
        assert open_causes(rig) == ["gone"]
        rig.do(DismissPending("ada", by=THE_OWNER))
    assert leads(rig) == ["Alert", "Cleared"]
    with pytest.raises(Refusal, match="no bot"):
        rig.do(DismissPending("x" * 5000, by=THE_OWNER))


def test_a_turn_that_is_still_held_when_its_bot_is_back_has_an_alert(tmp_path):
    rig = Rig(tmp_path, ada=NOW)
    rig.event()
    rig.trouble("busy", retry_after_seconds=9000)
    (tmp_path / "bots" / "ada.yaml").unlink()
    rig.configure(eve={})
    assert open_causes(rig) == ["gone"]
    rig.configure(ada=NOW)
    assert open_causes(rig) == ["outage"]


def test_an_outage_reaches_the_owners_chat_though_a_bot_with_none_meets_it_first(tmp_path):
    rig = Rig(tmp_path, ada=CHAT, ci=NOW)
    rig.event(bot="ci", conversation="builds")
    rig.trouble("busy", who="ci", retry_after_seconds=9000)
    rig.wait(9000)
    rig.answer("Green.", "ci")
    assert [it.partition(":")[0] for it in sent_to(rig, "telegram:1")] == ["Alert", "Cleared"]


def test_a_channel_that_leaves_the_profile_takes_its_alert_with_it(tmp_path):
    rig = Rig(tmp_path, ada=CHAT)
    down = NoteConnection("channel", "ada", "telegram", True, "no connection")
    rig.do(down)
    rig.restart()
    rig.do(down)
    assert [it.count for it in rig.alerts(state="open")] == [1]
    rig.configure(ada={})
    rig.do(down)
    assert leads(rig) == ["Alert", "Cleared"]


@pytest.mark.parametrize("whole", [False, True])
def test_forgetting_erases_what_an_alert_quoted(tmp_path, whole):
    rig = Rig(tmp_path, ada=NOW)
    source = rig.event(text="the launch code", conversation="hook")
    rig.trouble("lasting", message="cannot read 'the launch code'")
    rig.wait(86400)
    assert ["the launch code" in it for it in rig.said("system")] == [True, True]
    if whole:
        rig.do(ForgetConversation("ada", "hook", by=THE_OWNER))
    else:
        rig.do(ForgetSource(source.id, by=THE_OWNER))
    assert "launch" not in str([it.text for it in rig.disk.history()] + rig.alerts())
