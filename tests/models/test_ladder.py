"""A server that refuses a request gets it in a plainer form."""

import asyncio
import json
from itertools import count, pairwise

import pytest
from msgspec.structs import replace
from support.servers.provider import APIS, HELLO, PROMPT, Server, calling, chat_events, refusing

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
    Usage,
)
from wakeful.models import ladder

every_api = pytest.mark.parametrize("api", APIS)
LOOKED = (Input("go"), Answer(calls=(Call("c", "look", "{}"),)), Result("c", "a cat"))


def run(server, scene):
    async def connected():
        async with server.model() as model:
            return await scene(model)

    return asyncio.run(connected())


async def steps(server, model, entries, number, prompt=PROMPT, limit=None):
    """Adds steps to the transcript, and gives how many requests each took."""
    took = []
    for _ in range(number):
        before = len(server.bodies)
        answer, _ = await model.answer(ModelRequest(prompt, tuple(entries), limit, Memo()), len)
        entries += [answer, *(Result(call.id, "seen") for call in answer.calls)]
        entries += [] if answer.calls else [Input("more")]
        took.append(len(server.bodies) - before)
    return took


def thinking(api, is_odd):
    """A rule for a server whose every answer has reasoning and a call."""
    ids, refuse = count(), refusing(is_odd)
    return lambda body: (
        refuse(body) if is_odd(body) else calling(api, (f"c{next(ids)}", "look", "{}"))
    )


def has_user_after_tool(body):
    return ("tool", "user") in pairwise(message["role"] for message in body["messages"])


@every_api
def test_a_server_that_refuses_its_own_fields_is_soon_sent_none(api, caplog):
    server = Server(api)
    server.rule = thinking(api, lambda body: "SEALED" in str(body))

    async def scene(model):
        assert await steps(server, model, [Input("go")], 5) == [1, 2, 2, 1, 1]
        assert await steps(server, model, [Input("another")], 3) == [1, 1, 1]

    run(server, scene)
    assert caplog.text.count("without their reasoning") == 1


def test_an_edited_persona_wastes_one_call_and_new_signatures_are_kept():
    server, entries = Server("messages"), [Input("go")]

    def rule(body):
        seal = f"seal of {body['system'][0]['text']}"
        blocks = [block for message in body["messages"] for block in message["content"]]
        if any(block.get("signature", seal) != seal for block in blocks):
            return refusing(bool)(body)
        events = calling("messages", (f"c{len(blocks)}", "look", "{}"))
        return json.loads(json.dumps(events).replace("SEALED", seal))

    async def scene(model):
        other = [Input("elsewhere")]
        await steps(server, model, entries, 2)
        await steps(server, model, other, 1)
        for persona in ("Be kind.", "Be bold."):
            edited = replace(PROMPT, system=persona)
            assert await steps(server, model, entries, 3, edited) == [2, 1, 1]
            assert str(server.body).count("seal of") == 2
        assert await steps(server, model, other, 1) == [1]
        assert "seal of" in str(server.body)
        return edited

    server.rule = rule
    edited = run(server, scene)
    assert run(server, lambda restarted: steps(server, restarted, entries, 1, edited)) == [1]


def test_steps_that_lost_their_reasoning_go_as_text_and_later_steps_do_not():
    def lacks_reasoning(body):
        return any("tool_calls" in m and "reasoning_content" not in m for m in body["messages"])

    server = Server("chat")
    server.rule = thinking("chat", lacks_reasoning)
    took = run(server, lambda model: steps(server, model, list(LOOKED), 3))
    assert took[1:] == [1, 1]
    _, history, *later = server.body["messages"]
    assert "a cat" in history["content"]
    assert [message["role"] for message in later] == ["assistant", "tool"] * 2
    assert server.body["tools"]
    assert server.bodies[-1].startswith(server.bodies[-2].rstrip(b"]}"))


def test_a_refused_max_tokens_goes_under_its_newer_name_until_that_is_forgotten(monkeypatch):
    server = Server("chat")
    server.rule = refusing(lambda body: "max_tokens" in body)

    def scene(model):
        return steps(server, model, [Input("go")], 2, limit=70)

    assert run(server, scene) == [2, 1]
    assert server.body["max_completion_tokens"] == 70
    monkeypatch.setattr(ladder, "REMEMBER_SECONDS", 0)
    assert run(server, scene) == [2, 2]


def test_a_refused_thinking_budget_becomes_adaptive_thinking():
    server = Server("messages", options={"thinking": {"type": "enabled", "budget_tokens": 4000}})
    server.rule = refusing(lambda body: "budget_tokens" in str(body))
    assert server.sent(Input("go"))["thinking"] == {"type": "adaptive"}


def test_a_user_message_after_a_result_is_spaced_from_it():
    server = Server("chat")
    server.rule = refusing(has_user_after_tool)
    assert run(server, lambda model: steps(server, model, [*LOOKED, Input("and")], 2)) == [2, 1]
    assert "tool_calls" in str(server.body)


def test_a_500_is_met_with_plainer_forms_only_after_some_tries():
    server, request = Server("chat"), ModelRequest(PROMPT, (*LOOKED, Input("and")))
    server.rule = refusing(has_user_after_tool, 500)
    assert (server.error(request=request).trouble, len(server.bodies)) == ("passing", 1)
    assert server.ask(request=replace(request, tries=2))[0].text == "ok"


def test_a_server_that_is_down_gets_few_requests_more():
    server, request = Server("chat"), ModelRequest(PROMPT, (*LOOKED, Input("and")))
    server.rule = refusing(bool, 500)

    async def scene(model):
        for tries in range(40):
            with pytest.raises(ModelError):
                await model.answer(replace(request, tries=tries), len)

    run(server, scene)
    assert 40 < len(server.bodies) <= 56


@every_api
def test_a_refused_image_is_left_out_and_the_next_is_sent(api):
    server, entries = Server(api, images=True), [Input("see", (Image("image/png", "QkFE"),))]
    server.rule = refusing(lambda body: "QkFE" in str(body))

    async def scene(model):
        await steps(server, model, entries, 1)
        entries.append(Input("and", (Image("image/png", "R09PRA=="),)))
        assert await steps(server, model, entries, 1) == [1]

    run(server, scene)
    assert "R09PRA==" in str(server.body)
    assert "image was left out" in str(server.body)


def test_a_server_with_many_quirks_is_learned_and_keeps_what_it_does_take():
    def is_odd(body):
        fields = "max_tokens" in body or "'channel'" in str(body)
        return fields or "uniqueItems" in str(body) or has_user_after_tool(body)

    server, refuse = Server("chat"), refusing(is_odd)
    fine = chat_events({"content": "fine", "channel": "final"})
    server.rule = lambda body: refuse(body) if is_odd(body) else fine
    prompt = Prompt("", (ToolSchema("look", "", {"properties": {"a": {"uniqueItems": True}}}),))
    entries = [*LOOKED, Input("and")]
    took = run(server, lambda model: steps(server, model, entries, 8, prompt, limit=70))
    assert took[-2:] == [1, 1]
    assert server.body["max_completion_tokens"] == 70
    assert server.body["stream_options"]


@every_api
def test_a_tool_that_is_refused_in_any_form_is_left_out_alone_and_named(api, caplog):
    server = Server(api)
    server.rule = refusing(lambda body: "POISON" in str(body.get("tools")))
    tools = tuple(ToolSchema(f"tool{n}", "POISON" if n in (3, 8) else "", {}) for n in range(9))

    async def scene(model):
        _, usage = await model.answer(
            ModelRequest(Prompt("", tools), HELLO.entries), server.drafts.append
        )
        _, alone = await model.answer(ModelRequest(Prompt("", tools), HELLO.entries), len)
        assert usage.input_tokens > alone.input_tokens
        assert await steps(server, model, [Input("go")], 1, Prompt("", tools)) == [1]

    run(server, scene)
    assert (len(server.body["tools"]), server.drafts) == (7, ["ok"])
    assert "tool3, tool8" in str(server.body)
    assert caplog.text.count("left out") == 2
    assert "tool3" in caplog.text


def test_a_server_that_takes_only_so_many_tools_gets_the_first():
    server = Server("chat")
    server.rule = refusing(lambda body: len(body.get("tools", ())) > 12)
    tools = tuple(ToolSchema(f"tool{n}", "", {}) for n in range(30))
    sent = server.sent(Input("go"), prompt=Prompt("", tools))["tools"]
    assert [tool["function"]["name"] for tool in sent] == [tool.name for tool in tools[:12]]


@every_api
def test_a_request_refused_in_every_form_is_rejected_and_changes_no_other(api):
    server = Server(api)
    server.rule = refusing(bool)

    async def scene(model):
        with pytest.raises(ModelError) as caught:
            await model.answer(ModelRequest(PROMPT, LOOKED), len)
        assert (caught.value.trouble, caught.value.usage) == ("rejected", Usage())
        assert len(set(server.bodies)) == len(server.bodies) <= 10
        server.rule = None
        await model.answer(ModelRequest(PROMPT, LOOKED), len)

    run(server, scene)
    assert server.bodies[-1] == server.bodies[0]
