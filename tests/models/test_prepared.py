"""What is kept from call to call changes no byte, and goes when its transcript does."""

import asyncio
import gc
import random
import weakref

import pytest
from msgspec.structs import replace
from support.servers.provider import APIS, PROMPT, Server, calling, saying

from wakeful.core.prompt import (
    Answer,
    Call,
    Image,
    Input,
    Memo,
    ModelError,
    ModelRequest,
    Prompt,
    Result,
    ToolSchema,
)
from wakeful.models import normalizer, prepared

TEXTS = ["go", "", " ", 'a "b"\n\\', "é 日本 🙂", "half \ud800", "\ud83d\ude42"]
IDS = ["a", "b", "", "call00001", "functions.look:0"]
BOUNDED = ToolSchema("git.log", "Logs.", {"properties": {"at": {"maxLength": 9}}})
PROMPTS = [PROMPT, Prompt(" ", (BOUNDED,)), Prompt("Sum \udc80"), Prompt("", PROMPT.tools)]


def any_entry(rng, own):
    text = rng.choice(TEXTS)
    calls = tuple(
        Call(rng.choice(IDS), rng.choice(["look", "git.log"]), rng.choice(['{"a": 1e-7}', "{"]))
        for _ in range(rng.randrange(3))
    )
    image = Image(rng.choice(["image/png", "image/tiff"]), "UElDVFVSRQ==")
    return rng.choice(
        [
            Input(text),
            Input(text, (image,)),
            Result(rng.choice(IDS), text),
            Answer(text, calls, "elsewhere", {"x": 1}),
            replace(own, text=text, calls=calls),
        ]
    )


def history(rng, own, steps):
    """Requests that mostly grow, and now and then are cut, rewritten or given another prompt."""
    prompt, entries, memo = rng.choice(PROMPTS), [], Memo()
    for _ in range(steps):
        luck = rng.random()
        if luck < 0.05:
            prompt = rng.choice(PROMPTS)
        elif luck < 0.1:
            del entries[rng.randint(0, len(entries)) :]
        elif luck < 0.15 and entries:
            entries[rng.randrange(len(entries))] = any_entry(rng, own)
        entries += [any_entry(rng, own) for _ in range(rng.randrange(4))]
        yield ModelRequest(prompt, tuple(entries), rng.choice([None, 70]), memo)


async def ask(model, request):
    return await model.answer(request, lambda _: None)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("seed", range(4))
def test_a_request_is_the_same_from_its_memo_as_from_nothing(api, seed, monkeypatch):
    rng, server, other = random.Random(seed), Server(api, images=True), Server(api, images=False)

    async def compare():
        async with server.model() as model, other.model() as fallback:
            server.replies.append(calling(api, ("a", "look", "{}")))
            own, _ = await ask(model, ModelRequest(PROMPT, (Input("go"),)))
            for request in history(rng, own, 40):
                to, asked = (other, fallback) if rng.random() < 0.1 else (server, model)
                kept = await ask(asked, request)
                with monkeypatch.context() as whole:
                    whole.setattr(prepared, "OPEN_RUNS", 10**6)
                    whole.setattr(asked.preparer, "_offers", {})
                    assert kept == await ask(asked, replace(request, memo=None))
                assert to.bodies[-2] == to.bodies[-1]

    asyncio.run(compare())


@pytest.mark.parametrize("api", APIS)
def test_each_entry_is_prepared_once_though_a_call_fails(api, monkeypatch):
    server, memo, entries, seen = Server(api), Memo(), [], []
    monkeypatch.setattr(normalizer, "_filled", lambda text: seen.append(text) or text)

    async def talk():
        async with server.model() as model:
            for number in range(10):
                entries.append(Input(str(number)))
                request = ModelRequest(PROMPT, tuple(entries), memo=memo)
                server.replies.append([])
                with pytest.raises(ModelError):
                    await ask(model, request)
                entries.append((await ask(model, request))[0])

    asyncio.run(talk())
    assert seen == list("0123456789")


@pytest.mark.parametrize("api", APIS)
def test_what_is_checked_in_an_answer_covers_the_calls_before(api):
    server, memo = Server(api), Memo()
    first = (Input("many words " * 2000), Answer(calls=(Call("old", "look", "{}"),)))
    later = ModelRequest(PROMPT, (*first, Result("old", "seen")), memo=memo)

    async def talk():
        async with server.model() as model:
            await ask(model, ModelRequest(PROMPT, first, memo=memo))
            server.replies += [calling(api, ("old", "look", "{}")), saying(api, "ok", sent=500)]
            answer, _ = await ask(model, later)
            assert answer.calls[0].id != "old"
            with pytest.raises(ModelError, match="cut the prompt"):
                await ask(model, later)

    asyncio.run(talk())


@pytest.mark.parametrize("api", APIS)
def test_what_is_kept_goes_with_its_memo_without_a_collection(api):
    async def talk():
        async with Server(api).model() as model:
            memo = Memo()
            await ask(model, ModelRequest(PROMPT, (Input("secret"),), memo=memo))
            kept = weakref.ref(memo.kept)
            del memo
            assert kept() is None

    gc.disable()
    try:
        asyncio.run(talk())
    finally:
        gc.enable()


def test_only_so_many_lists_of_tools_are_kept():
    preparer = prepared.Preparer(list, repr, "here", images=False, words_bounds=True)
    usual, rare = preparer.offer(PROMPT.tools), preparer.offer((BOUNDED,))
    for number in range(prepared.KEPT_OFFERS):
        preparer.offer((ToolSchema(f"tool{number}", "", {}),))
        assert preparer.offer(PROMPT.tools) is usual
    assert preparer.offer((BOUNDED,)) is not rare
