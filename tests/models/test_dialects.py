"""What is particular to one API."""

import pytest
from provider_server import Server, chat_events, messages_events, responses_events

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
    assert "Looking." not in str(answer.opaque)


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
def test_a_refusal_is_the_answers_text(api, events):
    assert Server(api).ask(events)[0].text == "No."


FILTERED = {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}
TOO_LONG = {"code": "context_length_exceeded", "message": "Too much."}


@pytest.mark.parametrize(
    ("api", "events", "trouble"),
    [
        ("chat", chat_events({"content": "So"}, finish="content_filter"), "lasting"),
        ("chat", chat_events({"content": "So"}, finish="error"), "passing"),
        ("chat", chat_events({"content": 7}), "lasting"),
        ("responses", responses_events(**FILTERED), "lasting"),
        ("responses", responses_events(status="failed", error=TOO_LONG), "overflow"),
        ("responses", responses_events(status="failed", error={"code": "server_error"}), "passing"),
        ("messages", messages_events(stop="refusal"), "lasting"),
        ("messages", messages_events(stop="model_context_window_exceeded"), "overflow"),
    ],
)
def test_an_answer_that_was_stopped_is_an_error(api, events, trouble):
    assert Server(api).error(events).trouble == trouble
