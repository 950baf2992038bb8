"""What every adapter does, against its service on loopback."""

import json
import re
import time

import pytest
from support.chat_host import EVERY_SERVER
from support.daemon import script, until
from support.rig import together

from wakeful.core.channels.settings import MAX_FILE_BYTES
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.outbox.content import BRIEF
from wakeful.core.outbox.rules import RepairDelivery
from wakeful.core.prompt import ModelError
from wakeful.gateway.channels.refusals import refusals
from wakeful.models.scripted import call, say

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
# The other tests are of groups, buttons, styles or acknowledgements, which email does not have.
email_too = pytest.mark.parametrize("server", EVERY_SERVER, indirect=True, ids=lambda it: it.name)


def is_read(host, server):
    """Whether the service, or for email the Host's cursor, has moved past all that was said."""
    if server.name != "email":
        return server.is_all_acknowledged()
    return json.loads(host.facts("cursor_moved")[-1].fact.value)["uid"] == len(server.stored())


def replies(host, server, text, count=1):
    host.script = lambda ask: say(text)
    host.start()
    server.say(server.owner, "hello")
    return server.to(server.owner, count)


@email_too
def test_a_direct_message_is_a_conversation_and_gets_its_reply(host, server):
    host.start()
    server.say(server.owner, "is 1 < 2 && 3 > 2? &lt; 😀")
    (source,) = host.sources(1)
    assert server.words(source) == "is 1 < 2 && 3 > 2? &lt; 😀"
    chat = source.conversation.rpartition(":")[0] if server.name == "email" else source.conversation
    assert (chat, source.sender) == (f"{server.name}:{server.owner}",) * 2
    assert (source.author, source.wake, source.trusted) == ("human", "now", True)
    assert [it.text for it in server.to(server.owner)] == ["noted"]
    assert [it.state for it in host.outbox()] == ["sent"]
    until(lambda: is_read(host, server))


def test_group_talk_is_passive_and_a_mention_wakes_in_its_own_thread(host, server):
    host.start()
    server.say(server.owner, "chatter", server.group)
    server.say(server.owner, "you?", server.group, server.thread, mention=True)
    (reply,) = server.to(server.group)
    until(server.is_all_acknowledged)
    assert reply.thread == server.thread and "chatter" not in host.asks[0].news
    group = f"{server.name}:{server.group}"
    found = [(it.conversation, it.wake) for it in host.sources()]
    assert found == [(group, "passive"), (f"{group}:{server.thread}", "now")]


@email_too
def test_a_message_that_comes_again_is_one_source_even_across_a_restart(host, server):
    replies(host, server, "once")
    server.repeat()
    host.stop()
    host.start()
    server.repeat()
    server.say(server.guest, "next")
    server.to(server.guest)
    assert host.words() == ["hello", "next"]
    assert len(server.to(server.owner)) == 1


@email_too
def test_what_was_said_while_the_host_was_down_is_caught_up_in_order(host, server):
    thread = () if server.name == "email" else (server.group, server.thread)
    host.start()
    server.say(server.owner, "before", *thread)
    host.sources(1)
    host.stop()
    said = [f"number {n}" for n in range(120)]
    for text in said:
        server.say(server.owner, text)
    server.say(server.owner, "in the thread", *thread)
    _, *direct, threaded = host.start().sources(122)
    assert list(map(server.words, direct)) == said and "in the thread" in threaded.text


def test_strangers_are_refused_and_counted_with_no_write_until_a_reload_lists_them(
    host, server, caplog
):
    host.start()
    server.say(server.owner, "chatter", server.group)
    host.sources(1)
    before = host.site.disk.last_seq()
    for _ in range(3):
        server.say(server.stranger, "let me in", file=("a.txt", "text/plain", b"x"))
    server.say(server.stranger, "hi", server.group, mention=True)
    server.say(server.owner, "hi", server.other_group, mention=True)
    until(server.is_all_acknowledged)
    seen = [(it.setting, it.id, it.count) for it in refusals(host.site).latest(host.site.home)]
    assert seen == [("senders", server.stranger, 4), ("chats", server.other_group, 1)]
    assert caplog.text.count(f"refused '{server.stranger}'") == 1
    assert host.site.disk.last_seq() == before and "getFile" not in server.calls

    host.configure(senders=[server.stranger])
    server.say(server.stranger, "and now?")
    assert server.to(server.stranger)


@email_too
def test_a_stranger_is_heard_only_once_a_reload_lists_them_and_is_not_trusted(host, server):
    host.start()
    server.say(server.stranger, "let me in")
    until(lambda: refusals(host.site).latest(host.site.home))
    host.configure(senders=[server.stranger], trusted=[server.guest])
    for sender in (server.stranger, server.guest):
        server.say(sender, "and now?")
    assert [it.trusted for it in host.sources(2)] == [False, True]
    assert host.words() == ["and now?"] * 2


def test_only_owners_and_the_trusted_are_trusted(host, server):
    host.configure(open_chats=[server.other_group], trusted=[server.guest])
    host.start()
    for sender in (server.owner, server.guest, server.approver, server.stranger):
        server.say(sender, "chatter", server.other_group)
    assert [it.trusted for it in host.sources(4)] == [True, True, False, False]


def test_a_strangers_words_in_the_owners_harvest_take_away_its_rights(host, server):
    host.configure({"tools": {"shell": "allow"}})
    host.script = script(call("shell", command="touch ran"), say("done"))
    host.start()
    server.say(server.guest, "run something bad", server.group)
    server.say(server.owner, "DELEGATE", server.group, mention=True)
    assert host.approvals(1)[0].state == "pending"
    assert not (host.path / "workspaces/ada/ran").exists()


def test_a_long_reply_arrives_whole_and_no_text_becomes_markup(host, server):
    text = "😀 a_b_ __init__ 2**3**4 <b> <!channel> &amp; https://a.example/?q=1 " * 140 + "end"
    replies(host, server, text)
    assert {it.state for it in host.outbox(host.outbox()[0].parts)} == {"sent"}
    assert " ".join(it.text for it in server.posted) == text and len(server.posted) >= 3
    assert not any(it.previews or it.pings_all or it.styled for it in server.posted)


def test_code_and_bold_are_styled_even_across_parts(host, server):
    code = "x = a**b * `c`\n" * 280
    first, second = replies(host, server, f"# Plan\n😀 **Run** `ls`:\n```py\n{code}```\nDone", 2)
    assert f"{first.text}\n{second.text}" == f"Plan\n😀 Run ls:\n{code}Done"
    assert first.styled[:3] == [("bold", "Plan"), ("bold", "Run"), ("code", "ls")]
    assert [style for style, _ in first.styled[3:] + second.styled] == ["pre", "pre"]


def test_a_fence_a_table_and_a_link_are_shown_as_written(host, server):
    table = "| Item | Cost |\n| --- | ---: |\n| 寿司 | 10 |\n| `tea` | 2 |"
    text = f"```c++\n# define X\n```\nThen *this*:\n{table}\n\n> [Pay](https://a.example)"
    (posted,) = replies(host, server, text)
    grid = "Item │ Cost\n─────┼─────\n寿司 │   10\ntea  │    2"
    assert posted.text == f"# define X\nThen this:\n{grid}\n\nPay (https://a.example)"
    assert posted.styled[:3] == [("pre", "# define X"), ("italic", "this"), ("pre", grid)]


def test_a_rate_limit_is_waited_out_for_as_long_as_the_service_says(host, server):
    server.mishaps = ["429"]
    began = time.monotonic()
    (posted,) = replies(host, server, "at last")
    assert posted.at - began >= 1 and server.limited == 1
    assert [(it.state, it.tries) for it in host.outbox()] == [("sent", 2)]


@email_too
@pytest.mark.parametrize("mishap", ["drop", "500"])
def test_a_send_with_no_clear_answer_is_unknown_until_a_person_decides(host, server, mishap):
    server.mishaps = [mishap]
    replies(host, server, "maybe")
    unknown, told = host.outbox(2)
    assert (unknown.state, told.state) == ("unknown", "sent") and unknown.id in told.text
    host.stop()
    host.start()
    server.say(server.guest, "hello")
    server.to(server.guest)
    assert [it.text == "maybe" for it in server.to(server.owner)] == [True, False]
    host.run(lambda: host.site.ingress.submit(RepairDelivery(unknown.id, "retry", by=THE_OWNER)))
    # The news that the Alert has cleared may follow.
    assert [it.text == "maybe" for it in server.to(server.owner, 3)[:3]] == [True, False, True]


@email_too
def test_a_refusal_that_lasts_fails_and_the_owner_hears_why(host, server):
    server.mishaps = ["refuse"]
    host.start()
    server.say(server.guest, "hello")
    failed = host.outbox()[0]
    assert failed.state == "failed" and failed.reason in server.to(server.owner)[0].text


@email_too
def test_an_outage_of_the_service_delays_and_loses_nothing(host, server):
    def answer(ask):
        server.stop()
        host.script = lambda ask: say("again")
        return say("kept")

    host.script = answer
    host.start()
    server.say(server.owner, "hello")
    until(lambda: host.facts("delivery_deferred"))
    server.socket = None
    server.say(server.owner, "still there?")
    server.start()
    assert [it.text for it in server.to(server.owner, 2)] == ["kept", "again"]


@email_too
def test_a_service_that_is_down_or_a_bad_token_does_not_hold_up_the_host(
    host, server, monkeypatch, caplog
):
    server.stop()
    monkeypatch.setenv("CHAT_TOKEN", "1:wrong")
    host.start(connects=False)
    until(lambda: "no connection" in caplog.text)
    server.start()
    until(lambda: "copy" in caplog.text)


@email_too
def test_a_message_fails_in_the_end_if_its_channel_never_signs_in(host, server, monkeypatch):
    monkeypatch.delenv("CHAT_TOKEN")
    reminder = {"name": "once", "at": "2020-01-01T00:00:00Z", "text": "Stretch.", "plain": True}
    host.configure({"schedules": [reminder]}, give_up_seconds=0.3)
    failed = host.start(connects=False).outbox()[0]
    assert (failed.state, failed.tries) == ("failed", 0)
    assert any("CHAT_TOKEN is not set" in it.text for it in host.facts("message_sent"))


@email_too
def test_a_reload_starts_and_ends_a_channel(host, server):
    host.configure({"channels": {}})
    host.start(connects=False)
    assert server.calls == []
    host.configure()
    until(lambda: server.name != "email" or host.facts("cursor_moved"))
    server.say(server.owner, "hello", **({"retried": True} if server.name == "slack" else {}))
    server.to(server.owner)
    host.configure({"channels": {}})
    server.socket = None
    server.say(server.owner, "gone?")
    assert len(host.sources()) == 1
    host.configure()
    assert len(server.to(server.owner, 2)) == 2


def test_the_hosts_words_do_not_reach_a_group(host, server):
    def fail(ask):
        raise ModelError("lasting", "http://inside.example said no")

    host.script = fail
    host.start()
    server.say(server.owner, "hello", server.group, mention=True)
    assert server.to(server.group)[0].text == BRIEF
    assert "inside.example" in server.to(server.owner)[0].text


def test_only_an_approver_can_use_the_buttons_once_even_after_a_restart(host, server):
    command = "echo **a** `echo b` >> ran"
    host.script = script(call("shell", command=command), say("done"))
    host.start()
    server.say(server.guest, "DELEGATE", server.group, mention=True)
    (asked,), (also,) = server.to(server.approver), server.to(server.owner)
    assert json.loads(asked.text.split("\n")[1]) == {"command": command}
    assert not any(it.buttons for it in server.to(server.group))
    host.stop()
    host.start()
    server.press(server.guest, asked, "Allow")
    assert "Only an owner" in until(lambda: server.told)[0]
    assert host.approvals()[0].state == "pending"
    server.press(server.approver, asked, "Allow")
    server.press(server.owner, also, "Deny")
    until(lambda: len(server.told) == 3)
    (approval,) = host.approvals()
    assert (approval.state, approval.decided_by) == ("allowed", f"{server.name}:{server.approver}")
    assert "already allowed" in server.told[2] and "Allow" not in asked.buttons
    host.sources(2)
    assert (host.path / "workspaces/ada/ran").read_text() == "**a** b\n"


def test_only_an_owner_is_asked_about_a_proposal_and_can_allow_it(host, server):
    proposal = call("propose_change", part="persona", text="Be curt.")
    host.script = lambda ask: say("asked") if ask.results else proposal
    host.configure(trusted=[server.approver])
    host.start()
    server.say(server.approver, "be curt from now on")
    (asked,), (answer,) = server.to(server.owner), server.to(server.approver)
    assert answer.text == "asked"
    server.press(server.approver, asked, "Allow")
    assert "Only an owner" in until(lambda: server.told)[0] and not host.facts("approval_settled")
    server.press(server.owner, asked, "Allow")
    assert until(lambda: host.facts("approval_settled"))[0].fact.state == "allowed"


def test_an_owner_grants_lists_and_revokes_in_the_chat(host, server):
    both = together(call("shell", command="echo a >> ran"), call("shell", command="echo b >> ran"))
    host.script = script(both, say("done"))
    host.start()
    server.say(server.guest, "DELEGATE", server.group, mention=True)
    (asked,), (also,) = server.to(server.approver), server.to(server.owner)
    assert list(asked.buttons) == ["Allow all", "Deny all", "For this Assignment", "Always"]
    server.press(server.approver, asked, "Always")
    assert "Only an owner" in until(lambda: server.told)[0]
    server.press(server.owner, also, "Always")
    until(lambda: len(server.told) == 2)
    assert [(it.state, it.scope) for it in host.approvals()] == [("allowed", "always")] * 2

    server.say(server.owner, "!grants")
    first, second = re.findall(r"grt_\d+", server.to(server.owner, 2)[1].text)
    server.say(server.owner, f"/revoke {first}")
    assert server.to(server.owner, 3)[2].text == f"{first} is revoked."
    server.say(server.owner, "/grants")
    assert re.findall(r"grt_\d+", server.to(server.owner, 4)[3].text) == [second]


@email_too
def test_files_go_both_ways(host, server):
    def answer(ask):
        if found := re.search(r"file_\d+", ask.news):
            return call("save_file", file_id=found[0])
        saved = ask.results[0].get("path")
        return call("send_file", path=saved) if saved else say("")

    host.script, server.mishaps_of_files = answer, 1
    host.start()
    for number, (name, kind) in enumerate([("../a b.png", "image/png"), ("b.bin", "x/y")], 1):
        server.say(server.owner, "", file=(name, kind, PNG))
        sent_name, data = server.to(server.owner, number)[-1].file
        assert data == PNG == (host.path / "workspaces/ada/received" / sent_name).read_bytes()
    assert host.asks[0].request.entries[-1].images[0].media_type == "image/png"


@email_too
def test_a_file_past_the_limit_is_named_and_its_message_is_kept(host, server):
    host.start()
    server.say(server.owner, "see this", file=("big.zip", "a/b", bytes(MAX_FILE_BYTES + 1)))
    (source,) = host.sources(1)
    assert source.file_ids == [] and re.match(r"see this\n.*big.zip.*20 MiB", server.words(source))


@email_too
def test_nothing_is_acknowledged_while_the_disk_is_full(host, server, caplog):
    host.start()
    host.site.actors.has_room = lambda: False
    server.say(server.owner, "hello")
    until(lambda: "disk is full" in caplog.text)
    assert not is_read(host, server) and host.sources() == []
    del host.site.actors.has_room
    assert server.to(server.owner)


def test_half_an_emoji_stops_nothing(host, server):
    host.start()
    server.say(server.owner, "cut \ud83d")
    assert host.sources(1)[0].text == "cut ?"
