"""What every API's answer becomes."""

import asyncio
import random
import resource

import msgspec
import pytest
from aiohttp import web
from support.servers.provider import APIS, HELLO, PROMPT, Server, calling, saying, stream

from wakeful.core.prompt import Answer, Call, Image, Input, ModelRequest, Result, Usage

pytestmark = pytest.mark.parametrize("api", APIS)
WORDS = "the quick brown fox jumps over one lazy dog while seven bots report progress"
PROSE = " ".join(random.Random(1).choices(WORDS.split(), k=12_000))


def test_text_is_drafted_and_usage_is_read(api):
    server = Server(api)
    answer, usage = server.ask(saying(api, "Hel", "lo\u2028é", sent=30, cached=20, written=4))
    assert (answer.text, answer.calls, answer.cut) == ("Hello\u2028é", (), False)
    assert "".join(server.drafts) == answer.text
    assert usage == Usage(30, 20, 0, 4)


def test_an_answer_at_the_output_limit_is_cut(api):
    assert Server(api).ask(saying(api, "Hel", cut=True))[0].cut


def test_an_empty_answer_is_returned_empty(api):
    answer, _ = Server(api).ask(saying(api))
    assert (answer.text, answer.calls) == ("", ())


def test_a_stream_that_ends_early_is_never_an_answer(api):
    events = saying(api, "Hel", "lo")
    ending = {"chat": -3, "responses": -1, "messages": -2}[api]
    for length in range(len(events) + ending + 1):
        assert Server(api).error(events[:length]).trouble == "passing"
    assert Server(api).error([*events[:1], '{"half']).trouble == "passing"


def test_what_a_broken_stream_wrote_is_estimated(api):
    ending = {"chat": -3, "responses": -2, "messages": -2}[api]
    usage = Server(api).error(saying(api, *["word " * 100] * 40)[:ending]).usage
    assert usage.input_tokens > 0
    assert 4000 < usage.output_tokens < 8000


def test_reasoning_in_tags_is_neither_answer_nor_draft(api):
    server = Server(api)
    answer, _ = server.ask(saying(api, "<th", "ink>tired</thi", "nk>\n\n", "Four", "."))
    assert answer.text == "".join(server.drafts) == "Four."


def test_calls_get_ids_that_are_new_to_the_transcript(api):
    earlier = Answer(calls=(Call("old", "look", "{}"),))
    request = ModelRequest(PROMPT, (Input("go"), earlier, Result("old", "seen")))
    made = [(id_, "look", '{"a": 1}') for id_ in ("", None, "twin", "twin", "old")]
    answer, _ = Server(api).ask(calling(api, *made), request=request)
    assert [call.arguments for call in answer.calls] == ['{"a": 1}'] * 5
    assert len({call.id for call in answer.calls} - {"", "old"}) == 5


def test_arguments_come_back_as_written_and_none_is_an_empty_object(api):
    answer, _ = Server(api).ask(calling(api, ("a", "look", "{oops"), ("b", "look", "")))
    assert answer.calls == (Call("a", "look", "{oops"), Call("b", "look", "{}"))


def test_lone_surrogates_pass_in_both_directions(api):
    server = Server(api)
    request = ModelRequest(PROMPT, (Input("a\udc80b"),))
    answer, _ = server.ask(saying(api, "\ud83d", "\ude00 \ud800"), request=request)
    assert answer.text == "😀 \ufffd"
    assert "a\ufffdb".encode() in server.bodies[0]
    assert msgspec.json.encode(server.drafts)


def test_missing_usage_is_estimated(api):
    _, usage = Server(api).ask(
        saying(api, "word " * 60), request=ModelRequest(PROMPT, (Input(PROSE),))
    )
    assert 12_000 < usage.input_tokens < 36_000
    assert 60 < usage.output_tokens < 180


@pytest.mark.parametrize("text", [PROSE, "机器人连续工作了好几个月" * 4000], ids=["latin", "han"])
def test_a_prompt_cut_in_silence_is_an_error_that_names_the_fix(api, text):
    error = Server(api).error(
        saying(api, "ok", sent=4096), request=ModelRequest(PROMPT, (Input(text),))
    )
    assert (error.trouble, error.usage.input_tokens) == ("lasting", 4096)
    assert "cut the prompt" in str(error)
    assert "context_tokens" in str(error)


@pytest.mark.parametrize(
    ("entry", "counts"),
    [
        (Input(PROSE), {"sent": 12_000, "cached": 11_990}),
        (Input("see", (Image("image/png", "ab+/" * 100_000),)), {"sent": 300}),
        (Input(("=" * 80 + " " * 200 + "\n") * 1000), {"sent": 4000}),
        (Input("a" * 200_000), {"sent": 3000}),
        (Input("a few words " * 100), {"sent": 10}),
    ],
    ids=["cached", "image", "rulers", "one letter", "small"],
)
def test_a_prompt_that_was_read_whole_raises_no_alarm(api, entry, counts):
    server = Server(api, images=True)
    _, usage = server.ask(saying(api, "ok", **counts), request=ModelRequest(PROMPT, (entry,)))
    assert usage.input_tokens == counts["sent"]


def test_plain_json_is_taken_in_place_of_a_stream(api):
    function = {"name": "look", "arguments": {"a": 1}}
    message = {"content": "hi", "tool_calls": [{"id": "c", "function": function}]}
    said = {"type": "message", "content": [{"type": "output_text", "text": "hi"}]}
    use = {"type": "tool_use", "id": "c", "name": "look", "input": {"a": 1}}
    whole = {
        "chat": {"choices": [{"message": message}]},
        "responses": {"output": [said, {"type": "function_call", "call_id": "c", **function}]},
        "messages": {"content": [{"type": "text", "text": "hi"}, use], "stop_reason": "tool_use"},
    }[api]
    usage = {"prompt_tokens": 7, "input_tokens": 7}
    server = Server(api)
    answer, usage = server.ask(web.json_response(whole | {"usage": usage}))
    assert (answer.text, answer.calls) == ("hi", (Call("c", "look", '{"a":1}'),))
    assert (server.drafts, usage.input_tokens) == (["hi"], 7)


def test_a_call_passes_many_that_wait_and_those_can_be_cancelled(api):
    waiting = min(120, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 3)
    server, arrived, left = Server(api), asyncio.Semaphore(0), asyncio.Semaphore(0)

    async def slow(request):
        arrived.release()
        try:
            await asyncio.Event().wait()
        finally:
            left.release()

    async def scene():
        server.replies = [*[slow] * waiting, stream(saying(api, "through"))]
        async with server.model() as model, asyncio.timeout(30):
            tasks = [asyncio.create_task(model.answer(HELLO, print)) for _ in range(waiting)]
            for _ in tasks:
                await arrived.acquire()
            answer, _ = await model.answer(HELLO, print)
            for task in tasks:
                task.cancel()
                await left.acquire()
        return answer.text

    assert asyncio.run(scene()) == "through"
