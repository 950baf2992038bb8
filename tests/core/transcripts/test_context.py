import asyncio
from datetime import UTC, datetime

import pytest
from support.hosting import eventually, in_loop
from support.rig import Rig, report, write_home

from wakeful.core.erasure.forgetting import ForgetConversation
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.transcripts.transcript import Transcript
from wakeful.core.turns.stopping import RecordStoppedDraft, StopAssignment, StopTurn
from wakeful.embed import Embedded, rehearse
from wakeful.host import Host, load
from wakeful.models.scripted import ScriptedModel, call, say

CHAT = {"type": "telegram", "token_env": "TOKEN", "owners": ["1"], "chats": ["2"]}
PLAIN = {"name": "tea", "every_seconds": 600, "text": "Tea is ready?", "plain": True}
WAKE = {"name": "wake", "match": {"kind": "event"}, "wake": "now"}
REMIND = {"text": "the bins", "at": "tomorrow 09:00"}


def everything(rig, who="ada"):
    return "\n".join(entry.text for entry in rig.ask(who).request.entries)


def test_rule_7_a_plain_reminder_is_in_the_prompt_once_there_and_where_it_was_forwarded(tmp_path):
    rig = Rig(tmp_path, ada={"schedules": [PLAIN], "channels": {"chat": CHAT}})
    rig.wait(600)
    for conversation in ("dm", "chat:1", "dm", "chat:2"):
        rig.send("yes", conversation=conversation)
        assert everything(rig).count("Tea is ready?") == (conversation != "chat:2")
        rig.answer()


def test_rule_7_the_model_sees_of_the_hosts_words_only_what_that_chat_saw(tmp_path):
    rig = Rig(tmp_path, ada={"channels": {"chat": CHAT}})
    rig.send(conversation="chat:2")
    rig.trouble("rejected", message="http://private/v1 said no")
    rig.send("what happened?", conversation="chat:2")
    assert "went wrong" in everything(rig) and "private" not in everything(rig)
    rig.answer()
    rig.send("what happened?", conversation="chat:1")
    assert "private" in everything(rig)


def test_forgetting_a_message_takes_it_from_each_transcript_that_was_shown_it(tmp_path):
    rig = Rig(tmp_path, ada={"schedules": [PLAIN], "channels": {"chat": CHAT}})
    rig.wait(600)
    rig.send("yes", conversation="chat:1")
    kept = Transcript.before(rig.disk, "ada/chat:1", 0)
    rig.do(ForgetConversation("ada", "dm", by=THE_OWNER))
    kept.catch_up(rig.disk)
    assert "yes" in str(kept.entries) and "Tea" not in str(kept.entries)


def test_rule_5_a_stopped_question_stays_in_the_prompt_and_needs_no_repair(rig):
    rig.send("write a poem")
    turn = rig.order().turn.id
    rig.do(StopTurn(rig.turns()[0].id, by=THE_OWNER))
    rig.do(RecordStoppedDraft(turn, "Roses are"))
    rig.send("make it shorter")
    shown = everything(rig)
    order = [shown.index(it) for it in ("write a poem", "stopped", "Roses are", "make it shorter")]
    assert order == sorted(order)
    assert [it.state for it in rig.sources()] == ["handled", "observed"]


def test_a_stopped_draft_does_not_bring_back_what_was_forgotten(rig):
    rig.send("the code is 4711")
    turn = rig.order().turn.id
    rig.do(ForgetConversation("ada", "dm", by=THE_OWNER))
    rig.do(RecordStoppedDraft(turn, "So, 4711"))
    assert not [it for it in rig.disk.facts if "4711" in it.text]


@in_loop
async def test_what_was_streamed_before_a_stop_stays_as_a_message(tmp_path):
    streamed = asyncio.Event()

    class Endless(ScriptedModel):
        async def answer(self, request, draft):
            draft("Roses ")
            draft("are")
            streamed.set()
            await asyncio.Future()

    running = Host(load(write_home(tmp_path)), connect=lambda _: Endless(None)).running(
        listen=False
    )
    async with running as site:
        host = Embedded(site)
        source = await host.send("ada", "a poem")
        await streamed.wait()
        await site.ingress.submit(StopTurn(host.turns("ada")[0].id, by=THE_OWNER))
        said = await host.next_message("ada", source.id)
    assert said.text == "Roses are\n\n[Stopped here.]"


@in_loop
async def test_rule_7_each_role_knows_the_local_day_and_the_notes(tmp_path):
    home = write_home(tmp_path, ada={"timezone": "Pacific/Auckland"})
    (home / "memory/ada/conversations/dm").mkdir(parents=True)
    (home / "memory/ada/conversations/dm/notes.md").write_text("Prices are in NZD.")
    first = {}

    def script(ask):
        first.setdefault(ask.from_assignment, ask.news)
        is_new = not (ask.from_assignment or ask.step)
        return (
            call("create_assignment", title="job", instructions="Do it.") if is_new else say("ok")
        )

    async with rehearse(home, script, start=datetime(2027, 1, 15, 12, tzinfo=UTC)) as host:
        await host.send("ada", "what day is it?")
        await eventually(lambda: len(first) == 2)
    for news in first.values():
        assert "Saturday 2027-01-16 01:00 Pacific/Auckland" in news and "NZD" in news


def test_rule_8_a_waiting_webhook_does_not_take_the_owners_rights(rig):
    hook = rig.event(text="FROM_OUTSIDE", trusted=False)
    rig.send("remind me tomorrow")
    assert "FROM_OUTSIDE" not in rig.ask().news and "1 Sources from outside" in rig.ask().news
    assert "schedule_id" in rig.use("set_schedule", **REMIND)
    assert "FROM_OUTSIDE" in str(rig.use("read_inbox", id=hook.id))
    assert "outsider" in rig.use("set_schedule", **REMIND)["error"]


@pytest.mark.parametrize("wake", ["passive", "digest"])
def test_rule_8_outside_news_does_not_join_a_turn_that_a_report_woke(tmp_path, wake):
    rig = Rig(
        tmp_path, ada={"policy": [{"name": "news", "match": {"kind": "event"}, "wake": wake}]}
    )
    job = rig.delegate()
    rig.event(text="FROM_OUTSIDE", trusted=False)
    rig.answer(report("completed"), job)
    assert "FROM_OUTSIDE" not in rig.ask().news and "1 Sources from outside" in rig.ask().news
    assert "schedule_id" in rig.use("set_schedule", **REMIND)


def test_rule_8_a_digest_with_outside_news_in_it_is_one_turn(rig):
    rig.event(text="OUR_OWN", trusted=True)
    for _ in range(19):
        rig.event(text="FROM_OUTSIDE", trusted=False)
    assert "OUR_OWN" in rig.ask().news and rig.ask().news.count("FROM_OUTSIDE") == 19


def test_rule_9_an_owners_message_waits_for_a_turn_with_the_owners_rights(tmp_path):
    rig = Rig(tmp_path, ada={"policy": [WAKE]})
    rig.event(trusted=False)
    rig.event(text="the second", trusted=False)
    rig.send("remind me tomorrow")
    rig.use("list_assignments")
    assert "remind" not in everything(rig)
    rig.answer()
    assert "schedule_id" in rig.use("set_schedule", **REMIND)
    rig.answer()
    assert "the second" in rig.ask().news


def test_rule_8_other_peoples_talk_still_comes_with_an_owners_message(rig):
    rig.send("lunch?", conversation="group", sender="bob", addressed=False, trusted=False)
    rig.send("what do you think?", conversation="group")
    assert "lunch?" in rig.ask().news


def test_rule_7_an_approval_that_was_announced_is_shown_as_it_stands(rig):
    job = rig.delegate()
    rig.answer(call("shell", command="make"), job)
    rig.do(StopAssignment(job, by=THE_OWNER))
    assert "make" in rig.ask().news and "no longer waits" in rig.ask().news
