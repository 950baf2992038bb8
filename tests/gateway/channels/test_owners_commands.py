"""An owner runs a bot from every chat channel, with no model call."""

import asyncio

from support.daemon import until

from wakeful.core.prompt import ModelError
from wakeful.models.scripted import say


def command(server, text, **place):
    before = sum(it.chat == server.owner for it in server.posted)
    server.say(server.owner, text, **place)
    return server.to(server.owner, before + 1)[before].text


async def never(ask):
    await asyncio.Future()


def test_a_paused_bot_answers_commands_and_each_is_done_once(host, server):
    host.start()
    assert "paused" in command(server, "/pause")
    server.say(server.guest, "/resume")
    host.sources(1)
    assert command(server, "!Status") == "ada is paused. Pending Sources: 1." and not host.asks
    assert command(server, "/resume") == "ada is resumed."
    assert server.to(server.guest)[0].text == "noted"
    host.stop()
    host.start()
    server.repeat()
    assert command(server, "/usage").startswith("Today (UTC): ")
    assert len(host.facts("pause_set")) == 2 and len(server.to(server.owner)) == 4


def test_a_command_in_a_group_stops_its_turn_and_is_answered_in_private(host, server):
    host.script = never
    host.start()
    server.say(server.owner, "think", server.group, mention=True)
    until(lambda: host.asks)
    assert command(server, "/stop") == "Nothing is running here. See /status."
    assert "Stopped turn_" in command(server, "!stop", chat=server.group, mention=True)
    assert [it.fact.state for it in host.facts("turn_ended")] == ["stopped"]
    assert len(host.asks) == 1 and not any(it.chat == server.group for it in server.posted)


def test_an_owner_retries_what_failed_and_starts_afresh(host, server):
    def fail(ask):
        raise ModelError("lasting", "no")

    host.script = fail
    host.start()
    server.say(server.owner, "the first question")
    (source,) = host.sources(1)
    server.to(server.owner)
    host.script = lambda ask: say("at last")
    server.say(server.owner, f"/retry {source.id}")
    until(lambda: any(it.text == "at last" for it in server.posted), seconds=20)
    server.say(server.owner, "/new")
    server.say(server.owner, "hello")
    until(lambda: "hello" in host.asks[-1].news)
    assert "the first question" not in str(host.asks[-1].request.entries)
    until(lambda: any("starts afresh" in it.text for it in server.posted), seconds=20)


def test_on_a_full_disk_a_stop_and_a_pause_pass_the_messages_that_wait(host, server, monkeypatch):
    host.script = never
    host.start()
    server.say(server.owner, "think")
    until(lambda: host.asks)
    ingress, urgent = host.site.ingress, []
    ask = ingress.ask_urgently
    monkeypatch.setattr(ingress, "ask_urgently", lambda *it: urgent.append(it) or ask(*it))
    host.site.actors.has_room = lambda: False
    for text in ("hello?", "/stop", "/pause"):
        server.say(server.owner, text)
    until(lambda: host.facts("pause_set") and host.facts("turn_ended"), seconds=20)
    assert host.words() == ["think"]
    del host.site.actors.has_room
    assert host.words(2) == ["think", "hello?"] and len(urgent) == 2
