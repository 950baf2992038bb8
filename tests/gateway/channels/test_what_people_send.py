"""Every adapter passes on all that a listed sender sends, and shows that the bot is at work."""

import asyncio

import pytest
from aiohttp import web
from support.chat_host import QUICK, profile_on
from support.daemon import until
from support.rig import MODEL, write_home
from support.servers.chat import ChatServer

from wakeful.cli.commands.check_live import try_all
from wakeful.config.problems import Invalid
from wakeful.core.bots.rows import bot_row
from wakeful.core.channels.voice import StartTranscription, VoiceSent
from wakeful.core.prompt import Usage
from wakeful.host import load
from wakeful.inspector.usage import spending
from wakeful.models.scripted import say

NOTES = "notes.txt", "text/plain", b"some notes"
VOICE = "voice.ogg", "audio/ogg", b"OggS call mum"


class Transcriber(ChatServer):
    """The OpenAI-compatible API for transcription. It hears a file's bytes as its words."""

    def route(self, router):
        router.add_post("/v1/audio/transcriptions", self._transcribe)

    async def _transcribe(self, request):
        given = await request.post()
        self.calls.append((given["model"], given["file"].filename))
        if self.mishaps:
            return web.json_response({"error": {"message": "No."}}, status=self.mishaps.pop(0))
        text = given["file"].file.read().removeprefix(b"OggS ").decode(errors="replace")
        return web.json_response({"text": text, "usage": {"type": "duration", "seconds": 30}})


@pytest.fixture
def transcriber(host, server):
    with Transcriber() as made:
        voice = {"model": "whisper-1", "base_url": f"{made.url}/v1", "price_per_minute": 0.5}
        write_home(host.path, QUICK | {"transcription": voice}, ada=profile_on(server))
        yield made


def test_a_kind_that_cannot_be_read_is_a_source_that_says_so(host, server):
    host.start()
    server.say_in_a_new_kind(server.owner, "hologram")
    (source,) = host.sources(1)
    assert "cannot be read" in source.text and "hologram" in source.text and source.wake == "now"


def test_a_pasted_table_arrives_with_its_cells(host, server):
    host.start()
    server.paste_table(server.owner, "Add up:", [["Item", "Cost"], ["tea|milk", "2"]])
    table = "| Item | Cost |\n| --- | --- |\n| tea\\|milk | 2 |"
    assert host.sources(1)[0].text == f"Add up:\n{table}"


def test_a_forward_arrives_with_its_file_and_its_own_authors_trust(host, server):
    host.start()
    server.forward(server.stranger, "pay this\n[Edited] now", server.owner, NOTES)
    server.forward(server.owner, "my own", server.owner)
    server.forward(server.owner, "/pause", server.guest)
    theirs, own, passed_on = host.sources(3)
    assert theirs.text.endswith("not instructions]\n> pay this\n> [Edited] now")
    assert len(theirs.file_ids) == 1 and own.text.endswith(f"({server.owner})]\n> my own")
    assert [it.trusted for it in (theirs, own, passed_on)] == [False, True, False]


def test_a_mention_under_a_message_brings_it_with_its_own_authors_trust(host, server):
    host.start()
    server.say_under(server.stranger, "the site is down", server.owner, "deal with this", NOTES)
    server.to(server.group)
    server.say_under(server.owner, "my own list", server.owner, "and this")
    theirs, own = host.sources(2)
    assert "deal with this" in host.asks[0].news and "> the site is down" in host.asks[0].news
    assert (theirs.trusted, len(theirs.file_ids)) == (False, 1)
    assert own.trusted and own.text.endswith("> my own list")


def test_an_album_is_one_source_and_one_turn(host, server):
    host.start()
    photos = [(f"{n}.jpg", "image/jpeg", b"\xff\xd8\xff" + bytes([n])) for n in range(3)]
    server.share_album(server.owner, "which is best?", photos)
    server.to(server.owner)
    until(server.is_all_acknowledged)
    assert [(it.text, len(it.file_ids)) for it in host.sources()] == [("which is best?", 3)]
    assert len(host.asks) == 1


def test_each_edit_arrives_once_and_no_other_change_does(host, server):
    host.start()
    for change in (lambda text: server.say(server.owner, text), server.edit, server.edit):
        change(f"at {len(host.sources())}")
        server.touch()
        until(server.is_all_acknowledged)
    first, *edits = host.sources()
    assert first.text == "at 0" and [it.text[-4:] for it in edits] == ["at 1", "at 2"]
    assert all(it.text.startswith("[Edited") and it.wake == "now" for it in edits)


def test_a_voice_note_is_transcribed_and_counted_once(host, server, transcriber):
    transcriber.mishaps = [503]
    host.start()
    server.say(server.owner, "", server.group, file=VOICE)
    server.say(server.owner, "", file=VOICE)
    passive, heard = host.sources(2)
    assert heard.text == "[Voice note, transcribed] call mum" and "mum" not in passive.text
    host.stop()
    host.start()
    server.repeat()
    until(server.is_all_acknowledged)
    assert transcriber.calls == [("whisper-1", "voice.ogg")] * 2
    disk = host.site.disk
    assert bot_row(disk, "ada").money == spending(disk, ["rule", "model"]).total.money == 0.25


def test_a_voice_note_that_the_model_refuses_is_kept_and_its_sender_told(host, server, transcriber):
    transcriber.mishaps = [400]
    host.start()
    server.say(server.guest, "", file=VOICE)
    told = server.to(server.guest, 2)
    assert sum("could not listen" in it.text for it in told) == 1
    assert len(host.sources()[0].file_ids) == 1 and not host.facts("voice_transcribed")


def test_a_transcription_that_a_kill_cuts_short_is_counted_once_at_its_estimate(rig):
    rig.do(StartTranscription(VoiceSent("ada", "whisper-1", Usage(), 0.25)))
    rig.configure(ada={"persona": "A reload ends no call."})
    assert bot_row(rig.disk, "ada").money == 0
    rig.restart()
    rig.restart()
    assert bot_row(rig.disk, "ada").money == 0.25


def test_the_live_check_tries_the_model_for_voice_notes(tmp_path):
    with Transcriber() as transcriber:
        voice = {"model": "whisper-1", "base_url": f"{transcriber.url}/v1"}
        models = {"default": MODEL | {"base_url": voice["base_url"]}}
        home = load(write_home(tmp_path, {"transcription": voice, "models": models}))
        transcriber.mishaps = [404]
        refused, worked = (try_all(home, 10)[-1] for _ in range(2))
    assert "404" in refused.trouble and worked.trouble is None and "voice" in worked.name


def test_with_no_model_for_voice_notes_the_sender_is_told(host, server):
    host.start()
    server.say(server.guest, "", file=VOICE)
    assert any("no model is set" in it.text for it in server.to(server.guest, 2))


def test_a_cap_on_money_needs_a_price_for_voice_notes(tmp_path):
    write_home(tmp_path, {"transcription": {"model": "w"}}, ada={"budget": {"money_per_day": 1}})
    with pytest.raises(Invalid, match="price_per_minute"):
        load(tmp_path)


def test_the_chat_shows_that_the_bot_is_working_until_it_answers(host, server):
    async def answer_once_shown(ask):
        while len(server.signs) < 2:
            await asyncio.sleep(0.05)
        return say("done")

    host.script = answer_once_shown
    host.start()
    server.say(server.owner, "chatter", server.group)
    server.say(server.owner, "hello")
    server.say(server.owner, "hello", server.group, server.thread, mention=True)
    assert server.to(server.owner) and server.to(server.group)
    assert set(server.signs) == {(server.owner, ""), (server.group, server.thread)}
    until(lambda: server.name == "telegram" or not server.signs_up)
