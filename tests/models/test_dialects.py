"""What is particular to one API."""

import pytest
from aiohttp import web
from support.servers.provider import Server, chat_events, messages_events, responses_events

from wakeful.core.prompt import Answer, Call, Input, Result, Usage

A, B = '{"a":1}', '{"b":2}'


def piece(index=0, id=None, name=None, arguments=None, **more):
    function = {"name": name, "arguments": arguments}
    return {"tool_calls": [{"index": index, "id": id, "function": function, **more}]}


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        ([(0, "1", "f", '{"a"'), (1, "2", "f", B), (0, None, None, ":1}")], [A, B]),
        ([(0, "1", "f", A), (0, "2", "f", A)], [A, A]),
        ([(0, None, "f", A), (0, None, "f", B)], [A, B]),
        ([(0, "1", "f", A), (0, "1", "f", B)], [A, B]),
        ([(None, None, "f", A), (None, None, "f", ""), (None, None, None, B)], [A, B]),
        ([(0, "1", "f", '{"a":'), (0, "1", "f", "{}}"), (0, "1", "f", "")], ['{"a":{}}']),
        ([(0, "1", "f", '{"a"'), (0, "2", "", ":1}")], [A]),
        ([(0, "1", "f", '{"a"'), (0, None, None, ":1}"), (0, "1", "f", A)], [A]),
        ([(0, "1", "f", {"a": 1}), (1, None, None, None)], [A]),
    ],
    ids=[
        "interleaved",
        "one index",
        "one index and no ids",
        "one index and one id",
        "no index",
        "name repeated",
        "a new id on every piece",
        "repeated whole at the end",
        "an object and an empty piece",
    ],
)
def test_chat_calls_are_joined_however_they_are_streamed(pieces, expected):
    answer, _ = Server("chat").ask(chat_events(*(piece(*p) for p in pieces)))
    assert [(c.name, c.arguments) for c in answer.calls] == [("f", text) for text in expected]


def test_chat_returns_unknown_fields_on_the_message_and_on_its_calls():
    server, signed = Server("chat"), {"google": {"thought_signature": "sig"}}
    thought = {"type": "reasoning.text", "index": 0, "format": "v1"}
    sealed = [{"type": "reasoning.encrypted", "index": 0, "data": data} for data in "xy"]
    events = chat_events(
        {"role": "assistant", "reasoning_content": "ha", "reasoning_details": [], "lane": "one"},
        {"reasoning_content": "ha", "reasoning_details": [thought | {"text": "so "}]},
        {"reasoning_details": [thought | {"text": "so ", "signature": "s"}], "lane": "one"},
        {"reasoning_content": None, "reasoning_details": sealed},
        piece(0, "c", "look", A, extra_content=signed),
    )
    answer, _ = server.ask(events)
    function = {"name": "look", "arguments": A}
    assert server.sent(Input("go"), answer, Result("c", "seen"))["messages"][2] == {
        "role": "assistant",
        "content": None,
        "reasoning_content": "haha",
        "reasoning_details": [thought | {"text": "so so ", "signature": "s"}, *sealed],
        "lane": "one",
        "tool_calls": [
            {"id": "c", "type": "function", "function": function, "extra_content": signed}
        ],
    }


def test_chat_has_one_system_message_and_no_two_user_messages_in_a_row():
    assert Server("chat").sent(Input("a"), Answer(), Input("b"))["messages"] == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "a\n\nb"},
    ]


def test_responses_stores_nothing_and_returns_items_in_their_order():
    server = Server("responses")
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x"}
    content = [{"type": "output_text", "text": "Looking.", "annotations": []}]
    said = {"type": "message", "role": "assistant", "id": "msg_1", "phase": "commentary"}
    said |= {"status": "completed", "content": content}
    call = {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "look", "arguments": A}
    answer, _ = server.ask(responses_events(thought, said, call, thought | {"id": "rs_last"}))
    body = server.sent(Input("go"), answer, Result("c", "seen"))
    assert body["input"][1:-1] == [thought, said, call]
    assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])
    assert answer.text == ""


def test_messages_returns_blocks_in_their_order_and_counts_cached_input():
    server = Server("messages")
    blocks = [
        {"type": "thinking", "thinking": "hm", "signature": "s"},
        {"type": "text", "text": "One."},
        {"type": "redacted_thinking", "data": "x"},
        {"type": "text", "text": "Two."},
        {"type": "tool_use", "id": "c", "name": "look", "input": {"a": 1}},
    ]
    counts = {"input_tokens": 5, "cache_read_input_tokens": 70, "cache_creation_input_tokens": 20}
    answer, usage = server.ask(
        messages_events(*([block] for block in blocks), usage=counts, output_tokens=9)
    )
    assert (answer.text, answer.calls) == ("One.Two.", (Call("c", "look", A),))
    assert usage == Usage(95, 70, 20, 9)
    _, said, told = server.sent(Input("go"), answer, Result("c", "seen"), Input("x"))["messages"]
    assert said["content"] == blocks
    assert [block["type"] for block in told["content"]] == ["tool_result", "text"]


def test_messages_marks_the_system_prompt_and_the_last_two_requests_for_the_cache():
    entries = (Input("a"), Answer("b"), Input("c"), Answer("d"), Input("e"))
    marker = {"type": "ephemeral", "ttl": "1h"}
    body = Server("messages", options={"cache_control": marker}).sent(*entries)
    blocks = body["system"] + [message["content"][0] for message in body["messages"]]
    assert [b["text"] for b in blocks if b.get("cache_control") == marker] == [
        "Be brief.",
        "c",
        "e",
    ]
    assert "cache_control" not in str(Server("messages", options={"cache_control": None}).sent())


def test_messages_keeps_the_output_limit_above_the_thinking_budget():
    server = Server("messages", options={"thinking": {"type": "enabled", "budget_tokens": 20_000}})
    assert server.sent(Input("go"))["max_tokens"] > 20_000
    assert "thinking" not in server.sent(Input("go"), limit=2000)


REFUSAL = {"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}


@pytest.mark.parametrize(
    ("api", "events"),
    [
        ("chat", chat_events({"refusal": "No."})),
        ("responses", responses_events(REFUSAL)),
        ("messages", messages_events([{"type": "text", "text": "No."}], stop="refusal")),
    ],
)
def test_a_refusal_is_an_error_with_its_explanation(api, events):
    error = Server(api).error(events)
    assert (error.trouble, str(error).endswith(": No.")) == ("refused", True)


FILTERED = {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}
TOO_LONG = {"code": "context_length_exceeded", "message": "Too much."}


@pytest.mark.parametrize(
    ("api", "events", "trouble"),
    [
        ("chat", chat_events({"content": "So"}, finish="content_filter"), "refused"),
        ("chat", chat_events({"content": "So"}, finish="error"), "passing"),
        ("chat", chat_events({"content": 7}), "lasting"),
        ("responses", responses_events(**FILTERED), "refused"),
        ("responses", responses_events(status="failed", error=TOO_LONG), "overflow"),
        ("responses", responses_events(status="failed", error={"code": "server_error"}), "passing"),
        ("messages", messages_events(stop="refusal"), "refused"),
        ("messages", messages_events(stop="model_context_window_exceeded"), "overflow"),
    ],
)
def test_an_answer_that_was_stopped_is_an_error(api, events, trouble):
    error = Server(api).error(events)
    assert error.trouble == trouble
    # A response that failed with nothing written and nothing counted never reached a model.
    assert (error.usage.input_tokens > 0) == ("response.failed" not in str(events))


@pytest.mark.parametrize("finish", ["stop", "STOP", "eos", "eos_token", "end_turn", "tool_calls"])
def test_a_synonym_of_stop_is_no_flaw(finish):
    answer, _ = Server("chat").ask(chat_events({"content": "So"}, finish=finish))
    assert (answer.text, answer.flaw, answer.cut) == ("So", "", False)


GROQ = {"error": {"code": "tool_use_failed", "message": "Failed", "failed_generation": "<f"}}


@pytest.mark.parametrize(
    ("api", "reply", "told"),
    [
        ("chat", chat_events(finish="function_call_filter: MALFORMED_FUNCTION_CALL"), "malformed"),
        ("chat", chat_events({"content": "So"}, finish="tired"), "'tired'"),
        ("chat", [GROQ], "malformed"),
        ("chat", web.json_response(GROQ, status=400), "malformed"),
        ("messages", messages_events(stop="pause_turn"), "'pause_turn'"),
        (
            "responses",
            responses_events(status="incomplete", incomplete_details={"reason": "x"}),
            "'x'",
        ),
    ],
)
def test_an_unknown_finish_or_an_unreadable_call_is_a_flaw(api, reply, told):
    server = Server(api)
    answer, usage = server.ask(reply)
    assert (told in answer.flaw, usage.input_tokens > 0, len(server.bodies)) == (True, True, 1)


def test_tokens_that_only_the_total_has_count_as_output():
    counts = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 100}
    assert Server("chat").ask(chat_events({"content": "So"}, usage=counts))[1] == Usage(
        10, 0, 0, 90
    )


def test_a_broken_stream_costs_what_it_had_reported():
    counts = {"prompt_tokens": 2500, "completion_tokens": 4000}
    chunk = {"choices": [{"delta": {"content": "word " * 4000}}], "usage": counts}
    assert Server("chat").error([chunk]).usage == Usage(2500, 0, 0, 4000)


def test_thinking_parts_and_commentary_are_neither_answer_nor_draft():
    server = Server("chat")
    parts = [
        {"type": "thinking", "thinking": [{"text": "hm"}]},
        {"type": "reasoning", "text": "hm"},
    ]
    answer, _ = server.ask(chat_events({"content": [*parts, {"type": "text", "text": "Four."}]}))
    assert (answer.text, server.drafts) == ("Four.", ["Four."])
    server, events, items = Server("responses"), [], []
    for phase, text in (("commentary", "Adding."), ("final_answer", "Four.")):
        item = {"type": "message", "phase": phase}
        events.append({"type": "response.output_item.added", "item": item})
        events.append({"type": "response.output_text.delta", "delta": text})
        items.append(item | {"content": [{"type": "output_text", "text": text}]})
    answer, _ = server.ask(events + responses_events(*items))
    assert (answer.text, server.drafts) == ("Four.", ["Four."])


def test_claude_has_room_to_think():
    assert Server("messages", model="claude-x", context_tokens=10**6).sent()["max_tokens"] == 64_000


def test_claude_through_openrouter_is_cached():
    assert Server("chat", model="anthropic/claude-x").sent()["cache_control"] == {
        "type": "ephemeral"
    }
    assert "cache_control" not in Server("chat", model="openai/gpt").sent()
