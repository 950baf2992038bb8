"""What is particular to Telegram, and to Slack."""

import asyncio
import time
from contextlib import suppress

import pytest
from support.daemon import script, until
from support.servers.slack import SlackServer
from support.servers.telegram import ME, TelegramServer

from wakeful.gateway.channels.connection import RateLimiter
from wakeful.gateway.channels.refusals import MAX_REMEMBERED, Refusals
from wakeful.models.scripted import call, say

telegram = pytest.mark.parametrize("server", [TelegramServer], indirect=True, ids=["telegram"])
slack = pytest.mark.parametrize("server", [SlackServer], indirect=True, ids=["slack"])


@telegram
def test_an_update_that_cannot_be_read_does_not_block_those_behind_it(host, server):
    server.push(message={"message_id": "?", "chat": []})
    server.push(business_message={})
    server.say(server.owner, "hello")
    assert [it.text for it in host.start().sources(1)] == ["hello"]
    until(server.is_all_acknowledged)


@telegram
def test_messages_that_waited_together_are_one_harvest(host, server):
    for text in "abc":
        server.say(server.owner, text)
    host.start()
    server.to(server.owner)
    assert host.asks[0].news.count("<source") == 3


@telegram
def test_a_reply_to_the_bot_wakes_it_and_a_hidden_author_is_not_trusted(host, server):
    own = {"message_id": 1, "chat": {"id": 1}, "from": ME, "text": "QUOTED"}
    server.say(server.owner, "this", server.group, reply_to_message=own)
    server.say(server.owner, "run it", forward_origin={"type": "hidden_user"})
    server.say(server.owner, "@ada_bot2 hi", server.group)
    found = [("QUOTED" in it.text, it.wake, it.trusted) for it in host.start().sources(3)]
    assert found == [(True, "now", True), (False, "now", False), (False, "passive", True)]


@telegram
def test_a_quote_of_one_line_brings_only_that_line(host, server):
    listing = server.message(server.owner, "milk\neggs\ntea")
    quote = {"text": "eggs", "position": 5, "is_manual": True}
    server.say(server.owner, "drop this", reply_to_message=listing, quote=quote)
    (source,) = host.start().sources(1)
    assert (source.text, source.trusted) == ("drop this\n[Quoting, by Ann (1001)]\n> eggs", True)


@telegram
def test_a_caption_does_not_hide_a_kind_that_cannot_be_read(host, server):
    server.say(server.owner, "", caption="look", paid_media={"star_count": 1}, a_new_flag=True)
    (source,) = host.start().sources(1)
    assert source.text == "look\n[A kind of message that cannot be read: paid_media]"


@telegram
def test_a_checklist_and_a_rich_message_arrive_with_their_marks_and_files(host, server):
    tasks = [{"id": 1, "text": "Pack", "completion_date": 5}, {"id": 2, "text": "Go"}]
    server.say(server.owner, "", checklist={"title": "Trip", "tasks": tasks})
    link = {"type": "url", "text": "this", "url": "https://a.example"}
    item = {"label": "1.", "blocks": [{"type": "paragraph", "text": ["see ", link]}]}
    server.files["f"] = b"\xff\xd8"
    blocks = [
        {"type": "list", "items": [item]},
        {"type": "pre", "text": "x = 1", "language": "py"},
        {"type": "photo", "photo": [{"file_id": "f"}], "caption": {"text": "A cat"}},
    ]
    server.say(server.owner, "", rich_message={"blocks": blocks})
    server.say(server.owner, "odd", rich_message=3)
    checklist, rich, odd = host.start().sources(3)
    assert checklist.text == "[Checklist: Trip]\n- [x] Pack\n- [ ] Go"
    assert rich.text.startswith("1. see this (https://a.example)\n```py\nx = 1\n```\n")
    assert rich.text.endswith("A cat") and len(rich.file_ids) == 1 and "odd" in odd.text


@telegram
def test_plain_talk_in_the_bots_topic_a_pin_and_a_moving_location_are_passive(host, server):
    server.say(server.owner, "chatter", server.group, server.thread)
    server.say(server.owner, "", pinned_message=server.message(server.stranger, "theirs"))
    moving = {"latitude": 1, "longitude": 2, "live_period": 900}
    server.push(edited_message=server.message(server.owner, "", location=moving, edit_date=2))
    sources = host.start().sources(3)
    assert [it.wake for it in sources] == ["passive"] * 3 and "theirs" not in sources[1].text


@telegram
def test_an_album_is_waited_for_and_none_of_it_comes_twice(host, server):
    photo = "", "image/jpeg", b"\xff\xd8"
    server.share_album(server.owner, "look", [photo])
    first = server.last
    host.start()
    until(lambda: "getUpdates" in server.calls)
    server.share_album(server.owner, "", [photo])
    assert len(host.sources(1)[0].file_ids) == 2
    host.stop()
    # As after a kill, Telegram offers the album again, now with a photo that came late.
    server.push(message=first)
    server.repeat()
    server.share_album(server.owner, "", [photo])
    assert [len(it.file_ids) for it in host.start().sources(2)] == [2, 1]


@telegram
def test_an_album_that_two_polls_share_is_one_source(host, server):
    for _ in range(98):
        server.say(server.stranger, "noise")
    server.share_album(server.owner, "look", [("", "image/jpeg", b"\xff\xd8")] * 3)
    assert len(host.start().sources(1)[0].file_ids) == 3


@telegram
def test_a_photo_comes_at_its_largest_and_an_image_that_is_no_photo_goes_as_a_file(host, server):
    (workspace := host.path / "workspaces/ada").mkdir(parents=True)
    (workspace / "odd.png").write_bytes(b"odd")
    host.script = lambda ask: say("") if ask.results else call("send_file", path="odd.png")
    server.say(server.owner, "look", file=("", "image/jpeg", b"\xff\xd8large"))
    host.start()
    assert server.to(server.owner)[0].file == ("odd.png", b"odd")
    assert "photo.jpg, image/jpeg, 7 bytes" in host.asks[0].news


@telegram
@pytest.mark.parametrize(
    "data", ["allow:{id}@1.000", "allow:{id}", "sure:{buttons}", "", "allow:x"]
)
def test_buttons_that_were_not_made_for_this_approval_decide_nothing(host, server, data):
    host.script = script(call("shell", command="true"))
    server.say(server.owner, "DELEGATE")
    (approval,) = host.start().approvals(1)
    asked = next(it for it in server.to(server.owner, 2) if it.buttons)
    buttons = asked.buttons["Allow"].partition(":")[2]
    asked.buttons["Allow"] = data.format(id=approval.id, buttons=buttons)
    server.press(server.owner, asked, "Allow")
    until(lambda: server.told)
    assert host.approvals()[0].state == "pending"


@telegram
def test_the_host_stops_even_if_an_adapter_loses_a_cancellation(host, server, monkeypatch):
    entered = []

    async def receive(self, port):
        entered.append(True)
        with suppress(asyncio.CancelledError):
            await asyncio.Future()
        await asyncio.Future()

    monkeypatch.setattr("wakeful.gateway.channels.telegram.adapter.Telegram.receive", receive)
    host.start()
    until(lambda: entered)
    host.stop()
    assert host.site.actors.ingress.is_open is False and len(entered) == 1


@slack
def test_a_mention_that_comes_as_two_events_and_again_late_is_answered_once(host, server):
    host.start()
    server.say(server.owner, "hello", server.group, mention=True)
    server.to(server.group)
    server.repeat()
    until(server.is_all_acknowledged)
    assert [it.text for it in host.sources()] == ["@ada hello"] and len(host.asks) == 1


@slack
def test_a_refreshed_socket_loses_nothing_even_if_history_is_rate_limited(host, server):
    host.start()
    old, server.socket, server.mishaps = server.socket, None, ["429"]
    server.say(server.owner, "a new thread", server.group)
    server.say(server.owner, "its reply", server.group, server.history[-1]["ts"])
    server.run(old.send_json({"type": "disconnect", "reason": "refresh_requested"}))
    assert [it.text for it in host.sources(2)] == ["a new thread", "its reply"]


@slack
def test_a_quiet_restart_writes_no_mark_and_older_talk_is_left_alone(host, server):
    server.say(server.owner, "long ago", ts=f"{time.time() - 60:.6f}")
    host.start().stop()
    host.start()
    until(lambda: server.calls.count("conversations.history") == 4)
    assert len(host.facts("channel_read")) == 1 and host.sources() == []


@slack
def test_bots_and_deletions_are_not_heard_and_an_odd_message_keeps_its_text(host, server):
    host.start()
    for odd in ({"bot_id": "B1"}, {"subtype": "message_deleted", "hidden": True}, {"files": 3}):
        server.say(server.owner, "odd", **odd)
    until(server.is_all_acknowledged)
    assert [it.text for it in host.sources()] == ["odd\n[The rest cannot be read]"]


@slack
def test_another_bots_alert_is_read_when_someone_asks_under_it_and_only_once(host, server):
    host.start()
    alert = {"title": "Build 7", "fields": [{"title": "State", "value": "red"}]}
    server.say("UCI", "", server.group, bot_id="B1", username="ci", attachments=[alert])
    thread = server.history[-1]["ts"]
    for count in (1, 2):
        server.say(server.owner, "deal with this", server.group, thread, mention=True)
        server.to(server.group, count)
    first, second = host.sources(2)
    assert first.text.endswith("> Build 7\n> State: red") and not first.trusted
    assert (second.text, second.trusted) == ("@ada deal with this", True)


@slack
def test_the_token_goes_to_no_address_that_a_file_names(host, server):
    host.start()
    elsewhere = f"http://localhost:{server.port}/files/F1"
    server.files["F1"] = b"x"
    server.say(server.owner, "see", files=[{"name": "a", "url_private": elsewhere}])
    assert "outside Slack" in host.sources(1)[0].text


@slack
@pytest.mark.parametrize("piece", ["`a` ", "http://a.b ", "&", "```\na\n```\nb\n"])
def test_text_of_many_small_pieces_still_fits_in_blocks(host, server, piece):
    host.script = lambda ask: say(piece * (2900 // len(piece)))
    host.start()
    server.say(server.owner, "hello")
    assert host.outbox()[0].state == "sent"


def test_a_chat_is_paced_after_a_burst_and_others_are_not():
    pace = RateLimiter()
    for _ in range(3):
        assert pace.wait_seconds("a", 100) == 0
        pace.count("a", 100)
    assert 50 < pace.wait_seconds("a", 100) <= 100 and pace.wait_seconds("b", 100) == 0


def test_a_flood_of_strangers_is_counted_in_bounded_memory_and_log(caplog, rig):
    refusals = Refusals()
    for number in range(5000):
        refusals.note("ada", "telegram", "senders", str(number), "x" * 5000, 0)
    assert refusals.counts == {("ada", "telegram"): 5000} and len(caplog.records) == 10
    latest = refusals.latest(rig.setup.home)
    assert len(latest) == MAX_REMEMBERED and latest[-1].id == "4999"
