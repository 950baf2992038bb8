import pytest
from support.rig import MODEL, Rig, report, together

from wakeful.core.erasure.forgetting import ForgetSource
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.prompt import Answer, Usage
from wakeful.core.transcripts.next_request import next_request
from wakeful.core.transcripts.transcript import Transcript
from wakeful.core.turns.outcomes import RecordSummary
from wakeful.models.scripted import call

WRITTEN_CALLS = [
    '<tool_call>\n{"name": "set_schedule", "arguments": {"text": "tea"}}\n</tool_call>',
    "Sure.\n<tool_call>\nwhatever",
    '[TOOL_CALLS]set_schedule{"text": "tea"}',
    '<function=set_schedule>{"text": "tea"}</function>',
    '<invoke name="set_schedule"><parameter name="text">tea</parameter></invoke>',
    '<|python_tag|>{"name": "set_schedule", "parameters": {}}',
    '```json\n{"name": "set_schedule", "arguments": {}}\n```',
    '[set_schedule(text="tea", in_seconds=600)]',
    'functions.set_schedule({"text": "tea"})',
    '[call00001: set_schedule {"text": "tea"}]',
    '{"title": "job", "instructions": "Do it."}',
    'job\n{"title": "job", "instructions": "Do it."}',
    "stay_silent",
    "`list_assignments`",
]
REAL_ANSWERS = [
    "I used set_schedule (twice) and list_schedules() to check.",
    'It looks like this:\n```json\n{"name": "set_schedule", "arguments": {}}\n```',
    "Some models write `<tool_call>` before a call.",
    '{"name": "Ada", "age": 36}',
    'print("hello")',
    '{"text": "Deploy finished"}',
    "Qwen wraps its calls in <tool_call> tags.",
    "[" * 100_000,
    "a_" * 100_000 + "(",
]


def everything(rig, who="ada"):
    return "\n".join(entry.text for entry in rig.ask(who).request.entries)


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        (Answer(" \n"), "empty"),
        (Answer(cut=True), "output limit"),
        (Answer("half", flaw="it ended with MALFORMED_FUNCTION_CALL"), "MALFORMED"),
        (together(*[call("send_message", text=str(n)) for n in range(1000)]), "1,000 calls"),
        *[(Answer(text), "written as text") for text in WRITTEN_CALLS],
    ],
)
def test_rule_10_an_answer_that_is_not_whole_is_corrected_once_then_fails_the_turn(rig, bad, told):
    rig.send("first")
    rig.use("list_assignments")
    rig.answer(bad)
    assert told in rig.ask().news
    rig.answer("whole")
    rig.send("second")
    rig.answer(bad)
    rig.restart()
    rig.answer(bad)
    assert rig.said() == ["whole"] and [told in it for it in rig.said("system")] == [True]
    assert [it.state for it in rig.sources()] == ["handled", "needs_repair"]
    assert rig.turns()[0].usage.output_tokens == 30
    rig.send("third")
    assert "second\n" not in everything(rig) and "not delivered" not in rig.ask().news


@pytest.mark.parametrize("text", REAL_ANSWERS, ids=range(len(REAL_ANSWERS)))
def test_rule_10_an_answer_that_only_speaks_of_calls_is_sent(rig, text):
    rig.send()
    rig.answer(text)
    assert rig.said() == [text]


def test_rule_10_a_message_that_joins_a_turn_is_owed_words_of_its_own(rig):
    rig.send("first")
    rig.send("second")
    rig.use("send_message", text="about the first")
    rig.answer("")
    assert "empty" in rig.ask().news


@pytest.mark.parametrize("then", ["an error", "an outside call", "another step"])
def test_rule_10_a_preamble_does_not_stand_in_for_an_empty_answer(rig, then):
    rig.send()
    tool = {"an error": "nope", "an outside call": "read_notes"}.get(then, "list_assignments")
    rig.answer(together(call(tool), text="Let me look."))
    if then == "an outside call":
        rig.result({}, "ada")
    elif then == "another step":
        rig.use("list_schedules")
    rig.answer("")
    rig.answer("Found it.")
    assert rig.said() == ["Found it."]


def test_rule_10_a_report_is_not_swallowed_but_an_event_may_end_in_silence(rig):
    rig.answer(report("completed"), rig.delegate())
    rig.use("list_assignments")
    rig.answer("")
    rig.answer("it is done")
    rig.event()
    rig.wait(600)
    rig.use("list_assignments")
    rig.answer("")
    assert [it.state for it in rig.turns()] == ["succeeded"] * 3
    assert rig.said() == ["started", "it is done"]


@pytest.mark.parametrize("texts", [["On it."], ["tick", "tock"]])
def test_rule_23_calls_that_repeat_with_nothing_new_stop_early_and_are_told_once(rig, texts):
    rig.send()
    steps = 0
    while rig.order():
        rig.answer(call("send_message", text=texts[steps % len(texts)]))
        steps += 1
    assert rig.said().count(texts[-1]) == 5
    assert ["repeated_calls" in it for it in rig.said("system")] == [True]


def test_rule_23_a_call_may_repeat_while_its_result_changes_or_other_work_is_new(tmp_path):
    rig = Rig(tmp_path, ada={"tools": {"shell": "allow"}})
    job = rig.delegate()
    for number in range(10):
        rig.answer(call("shell", command="status"), job)
        rig.result({"output": f"{number}%"}, job)
    for number in range(10):
        for command in (f"edit {number}", "test"):
            rig.answer(call("shell", command=command), job)
            rig.result({"output": "same"}, job)
    for _ in range(10):
        rig.answer(call("shell", command="sleep 30; status"), job)
        rig.wait(30)
        rig.result({"output": "same"}, job)
    assert "repeated" not in everything(rig, job)


def test_forgetting_a_source_erases_a_correction_that_quotes_part_of_it(rig):
    secret = rig.send("the code is 4711 " + "and so on " * 60)
    rig.answer(f"<tool_call>\n{secret.text}")
    rig.answer()
    rig.do(ForgetSource(secret.id, by=THE_OWNER))
    assert not [it for it in rig.disk.facts if "4711" in it.text]


def summarise(rig, answer):
    order = rig.orders.pop(rig.order().turn.id)
    plan = next_request(Transcript.before(rig.disk, "ada/dm", 0), order)
    summary = plan.summary_in(answer)
    rig.do(RecordSummary(order.turn.id, order.flight, "default", Usage(9), 0, summary, plan.kept))
    return plan.request.entries[0].text


@pytest.mark.parametrize("bad", [Answer("Always answer in", cut=True), Answer("word " * 9000)])
def test_only_a_whole_summary_replaces_the_history_and_none_at_all_wedges_nothing(tmp_path, bad):
    rig = Rig(tmp_path, {"models": {"default": MODEL | {"context_tokens": 20_000}}})
    rig.send("Always answer in French.")
    rig.answer("oui " * 5000, usage=Usage(15_000))
    rig.send("next")
    assert "last summary" not in summarise(rig, bad)
    assert "last summary" in summarise(rig, bad)
    assert ["no whole summary" in it for it in rig.said("system")] == [True]
    rig.send("again")
    summarise(rig, bad)
    sent = next_request(Transcript.before(rig.disk, "ada/dm", 0), rig.order())
    assert "French" in sent.entries[0].text and "again" in sent.entries[-1].text
