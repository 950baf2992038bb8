"""A stream is read whole and in order, however it is cut up and however often it rests."""

import asyncio
import json
import random
import ssl

import pytest
import trustme
import uvloop
from aiohttp import web
from support.servers.provider import APIS, HELLO, Server, saying, settings_for

from wakeful.core.prompt import ModelError
from wakeful.models import pacing, transport
from wakeful.models.connect import connect
from wakeful.models.sse import EventSplitter

every_api = pytest.mark.parametrize("api", APIS)
LINES = [
    *(": a comment", "", "event: first", "id: 7", "data: é\u2028\x0b", ""),
    *("data:one", "data:  two", "", "", "event: empty", "", "data: last", "", "data: unfinished"),
]
EVENTS = [(b"first", "é\u2028\x0b".encode()), (b"", b"one\n two"), (b"", b"last")]


@pytest.fixture
def always_resting(monkeypatch):
    monkeypatch.setattr(transport, "EAGER_SECONDS", -1)
    monkeypatch.setattr(pacing, "REST_SECONDS", 0.001)
    monkeypatch.setattr(pacing, "GAP_SECONDS", 0.001)


def framed(*events):
    return "".join(f"data: {it if isinstance(it, str) else json.dumps(it)}\n\n" for it in events)


def raw(body):
    return web.Response(body=body, content_type="text/event-stream")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_events_do_not_depend_on_where_the_reads_end(ending):
    whole, chance = "".join(line + ending for line in LINES).encode(), random.Random(1)
    for longest in [1, *range(2, 200, 3)]:
        splitter, rest, found = EventSplitter(), whole, []
        while rest:
            size = chance.randint(1, longest)
            found, rest = found + splitter.feed(rest[:size]), rest[size:]
        assert found == EVENTS


@every_api
def test_a_bad_byte_or_half_a_character_costs_only_itself(api):
    body = framed(*saying(api, "a?", "\ud83d", "\ude00", '"error"')).encode()
    server = Server(api)
    answer, _ = server.ask(raw(body.replace(b"a?", b"a\xff")))
    assert answer.text == "".join(server.drafts) == 'a\ufffd😀"error"'


@every_api
@pytest.mark.parametrize("data", ["Overloaded", '{"message": "Overloaded"}'])
def test_an_event_named_error_is_an_error(api, data):
    error = Server(api).error(raw(f"event: error\ndata: {data}\n\n".encode()))
    assert (error.trouble, "Overloaded" in str(error)) == ("busy", True)


@every_api
def test_an_answer_without_end_is_cut_off(api, monkeypatch):
    monkeypatch.setattr(transport, "MAX_ANSWER_BYTES", 1000)
    for reply in raw(b"data: " + b"x" * 2000), web.json_response("x" * 2000):
        assert "does not end" in str(Server(api).error(reply))


@every_api
def test_each_piece_is_drafted_before_the_next_comes(api, always_resting):
    words = ["one", " two", " three"]

    async def reply(request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        waiting = list(words)
        for event in saying(api, *words):
            await response.write(framed(event).encode())
            if waiting and waiting[0] in framed(event):
                heard.append(await drafts.get())
                del waiting[0]
        return response

    async def call():
        async with server.model() as model:
            return await model.answer(HELLO, drafts.put_nowait)

    server, drafts, heard = Server(api), asyncio.Queue(), []
    server.replies = [reply]
    assert asyncio.run(call())[0].text == "one two three"
    assert heard == words


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run])
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_streams_that_end_while_they_rest_lose_nothing(
    run, scheme, always_resting, monkeypatch, tmp_path
):
    count, authority = pacing.GROUP + 2, trustme.CA()
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("no_proxy", "*")
    first, *rest = saying("chat", "Hel", "lo")

    async def serve(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(head.partition(b"Content-Length: ")[2].split()[0]))
        writer.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
        writer.write(framed(first).encode())
        await all_began.wait()
        writer.write(framed(*rest).encode())
        writer.close()

    def draft(text):
        drafts.append(text)
        if len(drafts) == count:
            all_began.set()

    async def calls():
        context = tls if scheme == "https" else None
        async with await asyncio.start_server(serve, "127.0.0.1", 0, ssl=context) as server:
            url = f"{scheme}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            model = connect(settings_for("chat", base_url=url))
            try:
                return await asyncio.gather(*(model.answer(HELLO, draft) for _ in range(count)))
            finally:
                await model.close()

    drafts, all_began = [], asyncio.Event()
    assert [answer.text for answer, _ in run(calls())] == ["Hello"] * count
    assert drafts == ["Hel"] * count + ["lo"] * count


def test_a_call_that_is_stopped_while_it_rests_hangs_up(always_resting, monkeypatch):
    monkeypatch.setattr(pacing, "REST_SECONDS", 3600)

    async def reply(request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        try:
            await response.write(framed(saying("chat", "Hel")[0]).encode())
            await asyncio.Event().wait()
        finally:
            hung_up.set()

    async def stop_then_ask():
        async with server.model() as model:
            call = asyncio.create_task(model.answer(HELLO, drafts.put_nowait))
            assert await drafts.get() == "Hel"
            call.cancel()
            await hung_up.wait()
            monkeypatch.setattr(transport, "EAGER_SECONDS", 3600)
            return await model.answer(HELLO, print)

    server, drafts, hung_up = Server("chat"), asyncio.Queue(), asyncio.Event()
    server.replies = [reply]
    assert asyncio.run(stop_then_ask())[0].text == "ok"


def test_a_certificate_that_nobody_vouches_for_is_refused(monkeypatch):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    monkeypatch.setenv("no_proxy", "*")

    async def call():
        async with await asyncio.start_server(print, "127.0.0.1", 0, ssl=tls) as server:
            url = f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            model = connect(settings_for("chat", base_url=url))
            try:
                await model.answer(HELLO, print)
            finally:
                await model.close()

    with pytest.raises(ModelError, match="certificate verify failed"):
        asyncio.run(call())
