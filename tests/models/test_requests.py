"""What a transcript becomes for every API."""

import json
import re

import msgspec
import pytest
from aiohttp import web
from support.servers.provider import APIS, PROMPT, Server, calling

from wakeful.core.prompt import Answer, Call, Image, Input, ModelRequest, Prompt, Result, ToolSchema

pytestmark = pytest.mark.parametrize("api", APIS)
PICTURE = Input("see", (Image("image/png", "UElDVFVSRQ=="),))


def step(server, *calls):
    """An answer with reasoning, as the journal gives it back, and its results."""
    answer, _ = server.ask(calling(server.api, *calls))
    answer = msgspec.json.decode(msgspec.json.encode(answer), type=Answer)
    return answer, *(Result(call.id, "") for call in answer.calls)


def objects(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from objects(inner)


def values(body, *keys):
    history = body.get("messages") or body["input"]
    return [found[key] for found in objects(history) for key in keys if key in found]


def test_reasoning_returns_only_to_the_model_that_wrote_it(api):
    server = Server(api)
    entries = (Input("go"), *step(server, ("c", "look", "{}")))
    assert "SEALED" in json.dumps(server.sent(*entries))
    server.settings["model"] = "another"
    assert "SEALED" not in json.dumps(server.sent(*entries))


def test_reasoning_that_the_server_now_refuses_is_left_out(api):
    server = Server(api)
    entries = (Input("go"), *step(server, ("c", "look", "{}")))
    refusal = {
        "error": {"message": "messages.1.content.0: Invalid `signature` in `thinking` block"}
    }
    server.replies.append(web.json_response(refusal, status=400))
    assert "SEALED" not in json.dumps(server.sent(*entries))
    assert b"SEALED" in server.bodies[-2]


@pytest.mark.parametrize("earlier", APIS)
def test_another_providers_transcript_makes_a_valid_request(api, earlier):
    first = Server(earlier, model="earlier")
    odd = step(first, ("functions.look:0", "my tool!", "[1]"), ("x" * 99, "", "{oops"))
    again = step(first, ("functions.look:0", "look", '{"a": "\\ud800"}'))
    body = Server(api).sent(Input("go"), Input(" "), *odd, Input("and"), Answer(), *again)
    made = [found for found in objects(body) if "function" in found and "id" in found]
    made += [f for f in objects(body) if f.get("type") in ("tool_use", "function_call")]
    ids = [found.get("call_id") or found["id"] for found in made]
    answered = values(body, "tool_call_id", "tool_use_id") or [
        found["call_id"] for found in objects(body) if "output" in found
    ]
    assert ids == answered
    assert len(set(ids)) == 3
    assert all(re.fullmatch(r"[\w-]{1,40}", text) for text in ids + values(body, "name"))
    assert values(body, "arguments", "input") in (["{}"] * 3, [{}] * 3)
    texts = [v for v in values(body, "text", "content", "output") if v is not None]
    assert all(v.strip() if isinstance(v, str) else v for v in texts)
    assert "SEALED" not in json.dumps(body)
    assert json.dumps(body).count("Be brief.") == 1


def test_each_request_is_a_prefix_of_the_next(api):
    server = Server(api, images=True)
    foreign = Answer("so", (Call("a:1", "a.b", "?"),), "elsewhere", {"x": 1})
    growth = [
        [Input("one \ud800")],
        [Answer(), Input("two")],
        step(server, ("c", "look", '{"b": 1e-7, "a": 2}')),
        [PICTURE],
        [foreign, Result("a:1", "seen")],
        [foreign, Result("a:1", "seen")],
        [Answer("done"), Input("three")],
    ]
    entries, before = [], b""
    for more in growth:
        entries += more
        server.sent(*entries)
        now = server.bodies[-1].replace(b',"cache_control":{"type":"ephemeral"}', b"")
        assert now.startswith(before.rstrip(b'"]}'))
        assert len(now) > len(before)
        before = now


def test_a_tool_with_an_unacceptable_name_can_still_be_called(api):
    server = Server(api)
    prompt = Prompt("", tuple(ToolSchema(name, "", {}) for name in ("git.log", "git/log")))
    tools = server.sent(Input("go"), prompt=prompt)["tools"]
    names = [found["name"] for found in objects(tools) if "name" in found]
    assert all(re.fullmatch(r"[\w-]{1,64}", name) for name in names)
    request = ModelRequest(prompt, (Input("go"),))
    answer, _ = server.ask(calling(api, *((n, n, "{}") for n in names)), request=request)
    assert [call.name for call in answer.calls] == ["git.log", "git/log"]


def test_with_no_tools_earlier_calls_are_sent_as_text(api):
    server = Server(api, options={"tool_choice": "auto"})
    made = Answer(calls=(Call("c", "look", '{"at": 1}'),))
    body = server.sent(Input("go"), made, Result("c", "a cat"), Input("sum"), prompt=Prompt("Sum"))
    text = json.dumps(body)
    assert not re.search("tool|function", text)
    assert "look" in text
    assert "a cat" in text


@pytest.mark.parametrize("images", [True, False, None])
def test_an_image_is_sent_or_said_to_be_left_out(api, images):
    text = json.dumps(Server(api, images=images).sent(PICTURE))
    assert ("UElDVFVSRQ==" in text) == bool(images)
    assert ("image was left out" in text) != bool(images)


def test_options_pass_through_and_the_requests_limit_wins(api):
    name = "max_output_tokens" if api == "responses" else "max_tokens"
    server = Server(api, options={"top_k": 3, name: 900, "stream": None}, max_output_tokens=500)
    body = server.sent(Input("go"), prompt=PROMPT)
    assert (body["top_k"], body[name], "stream" in body) == (3, 500, False)
    assert server.sent(Input("go"), limit=70)[name] == 70


def test_bounds_that_break_a_servers_grammar_are_sent_as_words(api):
    odd = {"default": {"pattern": "data"}}
    given = {
        "pattern": {"type": "string", "pattern": r"\S", "description": "What to find."},
        "default": {"anyOf": [{"items": {"maxLength": 8000}, "maxItems": 5000}]},
        "odd": odd,
    }
    prompt = Prompt("", (ToolSchema("look", "Looks.", {"type": "object", "properties": given}),))
    tools = Server(api).sent(Input("go"), prompt=prompt)["tools"]
    [sent] = [it["properties"] for it in objects(tools) if "properties" in it]
    many = {"items": {"description": "(maxLength: 8000)"}, "description": "(maxItems: 5000)"}
    assert sent == {
        "pattern": {"type": "string", "description": r"What to find. (pattern: \S)"},
        "default": {"anyOf": [many]},
        "odd": odd,
    }
    assert given["pattern"]["pattern"] == r"\S"
