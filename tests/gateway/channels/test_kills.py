"""A kill before or after any commit of receiving or sending loses nothing and repeats nothing."""

import json
from importlib import import_module
from urllib.request import urlopen

from support.chat_host import deliveries, profile_on
from support.crash_sweep import Job, sweep

from wakeful.models.scripted import say

REPLY = "a" * 400 + " " + "b" * 400


def test_each_message_is_admitted_once_and_each_part_is_sent_once_or_told(tmp_path, server):
    # Once here, and not in each life.
    import_module(f"wakeful.gateway.channels.{server.name}.adapter")

    def prepare(home):
        server.reset()
        server.say(server.owner, "hello", **({"retried": True} if server.name == "slack" else {}))

    async def play(life):
        await life.until(
            lambda: len(life.records("delivery_ended")) == len(life.records("delivery_queued")) > 1
        )
        with urlopen(f"{server.url}/posted") as answer:
            arrived = [it["text"] for it in json.load(answer)]
        # What follows the reply's two parts is the news that one of them is unknown.
        parts, news = (rows := deliveries(life.site.disk))[:2], rows[2:]
        assert len(news) == sum(it.state != "sent" for it in parts)
        arrived, told = arrived[: len(arrived) - len(news)], "".join(arrived[-1:])
        # Rendering drops the space at which the reply was cut.
        shown = {it.text.strip(): it.state for it in parts}
        assert arrived == [
            text for text, state in shown.items() if state == "sent" or text in arrived
        ]
        assert all(it.state == "sent" or it.id in told for it in parts)
        assert [it.state for it in parts].count("sent") >= 1
        return [it.text for it in life.records("source_admitted")], "".join(it.text for it in parts)

    bots = {"ada": profile_on(server, split_at=500)}
    job = Job(play, lambda ask: say(REPLY), bots=bots, prepare=prepare)
    assert sweep(tmp_path, job) == (["hello"], REPLY)


def test_an_album_is_one_source_and_a_command_is_done_once(tmp_path, server, monkeypatch):
    import_module(f"wakeful.gateway.channels.{server.name}.adapter")
    monkeypatch.setattr("wakeful.gateway.channels.telegram.adapter.ALBUM_SECONDS", 0)
    again = {"retried": True} if server.name == "slack" else {}

    def prepare(home):
        server.reset()
        server.say(server.owner, "/pause", **again)
        server.share_album(server.owner, "look", [("a.txt", "text/plain", b"a")] * 2, **again)

    async def play(life):
        await life.until(lambda: life.records("source_admitted") and life.records("delivery_ended"))
        answers = [it for it in life.records("message_sent") if it.fact.answers_sender]
        sources = [(it.text, len(it.fact.files)) for it in life.records("source_admitted")]
        return sources, len(answers), len(life.records("pause_set"))

    job = Job(play, lambda ask: say(REPLY), bots={"ada": profile_on(server)}, prepare=prepare)
    assert sweep(tmp_path, job) == ([("look", 2)], 1, 1)
