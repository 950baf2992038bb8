import json
import random

import pytest
from support.rig import Rig

from wakeful.core.alerts.connections import NoteConnection
from wakeful.core.approvals.rules import DecideApproval
from wakeful.core.bots.pausing import SetPause
from wakeful.core.errors import Refusal
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.kernel.world import Change
from wakeful.core.lifecycle.rules import Drain
from wakeful.core.outbox.content import BRIEF
from wakeful.core.outbox.rows import DELIVERIES
from wakeful.core.outbox.rules import (
    Attempt,
    Due,
    GiveUp,
    OpenChannel,
    RecordAttempt,
    RepairDelivery,
)
from wakeful.core.outbox.splitting import spans, units_in
from wakeful.core.outbox.views import show_delivery
from wakeful.models.scripted import call

OWNER, GUEST, GROUP = "telegram:1", "telegram:3", "telegram:-9"
CHANNEL = {"token_env": "T", "owners": [1], "approvers": [2], "senders": [3], "chats": [-9]}


def profile(**changes):
    return {"channels": {"telegram": CHANNEL | changes}}


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path, ada=profile())


def reply(rig, text="hi", conversation=OWNER):
    rig.send("hello", conversation=conversation)
    rig.answer(text)


def outbox(rig):
    return rig._all(DELIVERIES, show_delivery, {})


def due(rig):
    found = dict.fromkeys(it.delivery.id for it in rig.effects if isinstance(it, Due))
    rig.effects.clear()
    return list(found)


def attempt(rig, *outcome, repeatable=False):
    (id,) = due(rig)
    outgoing = rig.do(Attempt(id, repeatable))
    if outcome:
        rig.do(RecordAttempt(id, *outcome))
    return outgoing


def deliver_all(rig):
    sent = []
    while ids := due(rig):
        for id in ids:
            if outgoing := rig.do(Attempt(id)):
                sent.append((rig.disk.get(DELIVERIES, id).conversation, outgoing))
                rig.do(RecordAttempt(id, "sent"))
    return sent


def texts(rig):
    return [(to, outgoing.text) for to, outgoing in deliver_all(rig)]


def test_parts_go_one_at_a_time_in_order_and_a_waiting_chat_holds_up_no_other(rig):
    long = "word " * 1000 + "end"
    reply(rig, long)
    reply(rig, "second")
    attempt(rig, "passing", "429", 30)
    reply(rig, "elsewhere", GUEST)
    assert texts(rig) == [(GUEST, "elsewhere")]
    rig.restart(after_seconds=29)
    assert texts(rig) == []
    rig.wait(1)
    first, second, third = (text for _, text in texts(rig))
    assert (first + second, third) == (long, "second")
    assert [it.state for it in outbox(rig)] == ["sent"] * 4


def test_what_was_sent_is_not_sent_again_and_what_was_never_attempted_is(rig):
    reply(rig, "one")
    deliver_all(rig)
    reply(rig, "two")
    rig.restart()
    due(rig)
    rig.do(OpenChannel("ada", "telegram"))
    assert texts(rig) == [(OWNER, "two")]


def test_an_attempt_that_a_kill_cut_is_unknown_and_told_until_a_person_decides(rig):
    reply(rig, "one")
    reply(rig, "two")
    attempt(rig)
    rig.restart()
    rig.restart()
    (told,) = rig.said("system")
    assert texts(rig) == [(OWNER, "two"), (OWNER, told)]
    unknown = outbox(rig)[0]
    assert unknown.state == "unknown" and f"wakeful outbox retry {unknown.id}" in told
    rig.do(RepairDelivery(unknown.id, "retry", by=THE_OWNER))
    assert [text[:7] for _, text in texts(rig)] == ["one", "Cleared"]
    with pytest.raises(Refusal, match="is sent"):
        rig.do(RepairDelivery(unknown.id, "retry", by=THE_OWNER))


def test_an_unknown_one_goes_again_by_itself_where_the_channel_drops_copies(rig):
    reply(rig)
    first = attempt(rig, repeatable=True)
    rig.restart()
    rig.wait(1)
    assert attempt(rig, "sent") == first
    assert rig.said("system") == []


def test_one_delivery_is_never_attempted_twice_at_once(rig):
    reply(rig)
    (id,) = due(rig)
    assert rig.do(Attempt(id)) and rig.do(Attempt(id)) is None


def test_a_refusal_that_lasts_past_its_bound_fails(rig):
    rig.configure(ada=profile(give_up_seconds=100))
    reply(rig)
    while outbox(rig)[0].state == "queued":
        attempt(rig, "passing", "no connection")
        rig.wait(30)
    assert (outbox(rig)[0].state, outbox(rig)[0].tries) == ("failed", 5)


def test_a_channel_that_is_down_past_the_bound_costs_two_messages(rig):
    rig.configure(ada=profile(give_up_seconds=100))
    rig.do(NoteConnection("channel", "ada", "telegram", True))
    reply(rig)
    rig.wait(101)
    rig.do(GiveUp("ada", "telegram", "no connection"))
    rig.restart()
    assert outbox(rig)[1].state == "failed" and len(rig.alerts(state="open")) == 1
    rig.do(NoteConnection("channel", "ada", "telegram", False))
    rig.wait(3600)
    down, back = rig.said("system")
    assert "is down" in down and "works again" in back and "wakeful outbox retry" in back
    assert [it.cause for it in rig.alerts(state="open")] == ["undelivered/ada"]


def test_a_failed_part_takes_the_rest_with_it_and_failing_news_of_that_is_not_told(rig):
    rig.configure(ada=profile(owners=[1, 4]))
    reply(rig, "x" * 9000)
    attempt(rig, "failed", "blocked")
    assert "did not reach telegram:1.\n\nblocked" in attempt(rig, "failed", "blocked too").text
    assert [it.state for it in outbox(rig)] == ["failed"] * 3 + ["dismissed"]
    assert len(rig.said("system")) == 1 and due(rig) == []


@pytest.mark.parametrize("result", ["failed", "unknown"])
def test_an_owner_with_one_chat_is_told_there_and_only_once(rig, result):
    reply(rig)
    attempt(rig, result, "it broke")
    assert f"{OWNER}.\n\nit broke" in attempt(rig, result, "it broke again").text
    assert [(it.conversation, it.state) for it in outbox(rig)] == [
        (OWNER, result),
        (OWNER, "dismissed"),
    ]
    assert len(rig.said("system")) == 1 and due(rig) == []


def test_a_pause_holds_the_outbox_and_a_clean_stop_waits_for_an_attempt(rig):
    reply(rig)
    rig.restart(paused=True)
    assert due(rig) == []
    rig.do(SetPause("", False, by=THE_OWNER))
    attempt(rig)
    assert rig.do(Drain()) == 1


@pytest.mark.parametrize("edited", [{}, profile(senders=[])])
def test_nothing_goes_to_a_chat_that_has_left_the_profile(rig, edited):
    reply(rig, "one", GUEST)
    rig.configure(ada=edited)
    reply(rig, "two", GUEST)
    assert GUEST not in dict(texts(rig))
    assert [it.state for it in outbox(rig) if it.conversation == GUEST] == ["failed"] * 2


class Erase(Change, frozen=True):
    seq: int

    def decide(self, world):
        world.erase(self.seq)
        SetPause("ada", True, by=THE_OWNER).decide(world)
        SetPause("ada", False, by=THE_OWNER).decide(world)


def test_erased_text_is_not_sent_and_the_outbox_keeps_no_copy(rig):
    reply(rig, "a secret")
    rig.do(Erase(int(outbox(rig)[0].message_id[4:])))
    assert texts(rig) == []
    assert [(it.state, it.text) for it in outbox(rig)] == [("dismissed", "[forgotten]")]


@pytest.mark.parametrize("chat", [GUEST, GROUP, "telegram:2"])
def test_the_hosts_words_reach_owners_alone(rig, chat):
    rig.send("hello", conversation=chat)
    rig.trouble("lasting", message="http://inside.example/v1 said no")
    sent = dict(texts(rig))
    assert sent[chat] == BRIEF
    assert sent[OWNER].startswith(f"In {chat}: Turn 1 failed: http://inside.example")


def test_an_owner_hears_what_is_said_in_dm_unless_it_answers_someone_there(rig):
    reply(rig, "to the terminal", "dm")
    rig.event()
    rig.wait(600)
    rig.answer("the digest")
    rig.configure(ada=profile() | {"budget": {"tokens_per_day": 0}})
    rig.send("anyone?", conversation=OWNER)
    digest, spent = texts(rig)
    assert digest == (OWNER, "the digest") and "is spent" in spent[1]


def test_forwarding_can_be_turned_off(rig):
    rig.configure(ada=profile(forward_dm=False))
    rig.event()
    rig.wait(600)
    rig.answer("the digest")
    assert outbox(rig) == []


def ask(rig, conversation, command="ls"):
    assignment = rig.delegate(conversation=conversation)
    deliver_all(rig)
    rig.answer(call("shell", command=command), assignment)


@pytest.mark.parametrize(
    ("asked_in", "shown_in"),
    [(OWNER, [OWNER]), *((it, [OWNER, "telegram:2"]) for it in (GUEST, GROUP, "dm"))],
)
def test_an_approval_goes_to_those_who_can_decide_it_with_its_exact_arguments(
    rig, asked_in, shown_in
):
    command = "echo **a** `b` \u202egnp.sh"
    ask(rig, asked_in, command)
    sent = deliver_all(rig)
    assert [to for to, _ in sent] == shown_in
    for _, outgoing in sent:
        assert outgoing.buttons.startswith(rig.approvals()[0].id) and not outgoing.is_markdown
        assert json.loads(outgoing.text.split("\n")[1]) == {"command": command}
        assert "\u202e" not in outgoing.text


def test_long_arguments_come_whole_as_a_file_before_the_buttons(rig):
    ask(rig, OWNER, "x" * 5000)
    (_, file), (_, buttons) = deliver_all(rig)
    assert json.loads(file.file.data) == {"command": "x" * 5000}
    assert file.file.name in buttons.text and buttons.buttons


def test_buttons_for_a_decided_approval_are_not_sent(rig):
    ask(rig, OWNER)
    rig.do(DecideApproval(rig.approvals()[0].id, "deny", "", by=THE_OWNER))
    assert texts(rig) == []


def test_splitting_loses_nothing_and_keeps_to_the_limit_and_to_whole_emoji():
    chance = random.Random(1)
    pieces = ["a", "word ", "\n", "\n\n", "😀", "👩‍👩‍👧", "👍🏽", "e\u0301", "漢"]
    for _ in range(100):
        some = chance.sample(pieces, chance.randint(1, 4))
        text = "".join(chance.choices(some, k=1500))
        parts = [text[start:end] for start, end in spans(text, 500)]
        assert "".join("".join(parts).split()) == "".join(text.split())
        for part in parts:
            assert part.strip() and units_in(part) <= 500
            assert part[0] not in "\u200d\u0301🏽" and part[-1] != "\u200d"
    assert list(spans("😀" * 2048, 4096)) == [(0, 2048)]
