"""The window that a server really has."""

import asyncio

import pytest
from support.rig import write_home
from support.servers.provider import APIS, HELLO, PROMPT, Server, saying, settings_for

from wakeful.core.prompt import Input, ModelError, ModelRequest
from wakeful.host import Host, load
from wakeful.models import window
from wakeful.models.connect import connect
from wakeful.models.window import Windows, ask_window

LONG = ModelRequest(PROMPT, (Input("a few words " * 2000),))


def props(tokens):
    return {"/props": {"default_generation_settings": {"n_ctx": tokens}}}


def ollama(tokens):
    models = [
        {"name": "other", "context_length": 9},
        {"name": "m:latest", "context_length": tokens},
    ]
    return {"/api/ps": {"models": models if tokens else []}}


def listed(**fields):
    return {"/v1/models": {"data": [{"id": "other", "context_length": 9}, {"id": "m", **fields}]}}


LOADED = {"key": "m", "loaded_instances": [{"id": "m", "config": {"context_length": 4096}}]}


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("pages", "tokens"),
    [
        (props(4096) | listed(meta={"n_ctx_train": 65536}), 4096),
        (props(0) | listed(meta={"n_ctx": 4096}), 4096),
        (ollama(4096), 4096),
        ({"/api/v1/models": {"models": [LOADED | {"max_context_length": 65536}]}}, 4096),
        (listed(max_model_len=4096), 4096),
        (listed(context_length=4096), 4096),
        (listed(max_input_tokens=4096), 4096),
        (listed(context_length="big") | {"/props": [1], "/api/ps": "no"}, None),
        ({}, None),
    ],
)
def test_each_server_is_asked_where_it_tells(api, pages, tokens):
    server = Server(api)
    server.pages = pages

    async def ask():
        async with server.model() as model:
            return await ask_window(model, model.settings)

    assert asyncio.run(ask()) == tokens


def watched(server, scene):
    async def run():
        async with server.model() as model:
            windows = Windows(lambda: None)
            watching = windows.watching(model, model.settings)
            try:
                await scene(watching)
            finally:
                await watching.close()
            return windows.of(model.settings).tokens

    return asyncio.run(run())


@pytest.mark.parametrize("read", [4000, 500])
def test_the_first_request_is_not_cut_in_silence_by_a_server_that_had_to_load(read):
    server, size = Server("chat"), 4096
    server.pages = ollama(0)

    def load_and_cut(body):
        server.pages = ollama(size)
        return saying("chat", "ok", sent=read if size == 4096 else 6000)

    async def scene(model):
        nonlocal size
        for cost in (read, 0):
            with pytest.raises(ModelError, match="4,096") as caught:
                await model.answer(LONG, len)
            assert (caught.value.trouble, caught.value.usage.input_tokens) == ("overflow", cost)
        assert len(server.bodies) == 1
        server.pages, size = ollama(0), 32768  # its owner restarts it with a larger window
        assert (await model.answer(LONG, len))[0].text == "ok"

    server.rule = load_and_cut
    assert watched(server, scene) == 32768


def test_a_server_that_was_down_at_first_is_asked_when_it_is_up():
    server, windows = Server("chat"), Windows(lambda: None)
    server.pages = props(4096)

    async def scene():
        async with server.model():
            settings = settings_for("chat", base_url=f"http://127.0.0.1:{server.port}/v1")
        model = windows.watching(connect(settings), settings)
        with pytest.raises(ModelError):
            await model.answer(HELLO, len)
        async with server.model():
            await model.answer(HELLO, len)
        await model.close()
        return windows.of(settings).tokens

    assert asyncio.run(scene()) == 4096


def test_a_server_that_never_answers_the_question_is_asked_once_and_still_works(monkeypatch):
    monkeypatch.setattr(window, "FIRST_WAIT_SECONDS", 0)
    server, asked = Server("chat"), []
    usual = server.handle

    async def handle(request):
        if request.method == "GET":
            asked.append(request.path)
            await asyncio.Event().wait()
        return await usual(request)

    async def scene(model):
        for _ in range(3):
            assert (await model.answer(HELLO, len))[0].text == "ok"

    server.handle = handle
    assert watched(server, scene) is None
    assert len(asked) == len(set(asked)) > 0


@pytest.mark.parametrize(("told", "used"), [(16_000, 16_000), (900_000, 128_000)])
def test_the_host_uses_the_smaller_window_also_after_a_reload(tmp_path, told, used):
    server = Server("chat")
    server.pages = props(told)

    async def scene():
        async with server.model() as model:
            given = {"provider": "openai", "model": "m", "base_url": model.settings.base_url}
            write_home(tmp_path, {"models": {"default": given}}, ada={})
            home = load(tmp_path)
            host = Host(home)
            async with host.running(listen=False) as site:
                connected = host._connected(home.settings.models["default"])
                await connected.answer(HELLO, len)
                await connected.close()
                assert site.actors.setup.home.settings.models["default"].context_tokens == used
                await host.reload()
                assert site.actors.setup.home.settings.models["default"].context_tokens == used

    asyncio.run(scene())
