"""Reasoning that a model writes in tags."""

import asyncio

import pytest
from support.servers.provider import HELLO, Server, saying

from wakeful.models.reasoning import Drafter, without_reasoning

TALK = [
    "Models write <think>this</think> first.",
    "<think> and </think> wrap the reasoning.",
    "It ends with </think>",
    "Close it with `</think>`.",
    "Like so:\n```\nhm\n</think>\n```",
    "<b>Bold</b>",
    "[1] A note",
    "<",
]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>tired</think>\n\nFour.", "Four."),
        ("\n<think>\n\n</think>\n<thinking>more</thinking>Four.", "Four."),
        ("[THINK]tired[/THINK]Four.", "Four."),
        ("<think>It never ends", ""),
        ("<think>hm</think>Write `<think>` first.", "Write `<think>` first."),
        *((text, text) for text in TALK),
    ],
)
def test_only_the_answer_is_left_however_it_is_split(text, answer):
    assert without_reasoning(text) == answer
    for size in (1, 2, 3, 7, 100):
        drafts = []
        drafter = Drafter(drafts.append, starts_inside=False)
        for start in range(0, len(text), size):
            drafter.add(text[start : start + size])
        drafter.finish(answer)
        assert "".join(drafts) == answer


def test_a_model_that_writes_only_the_closing_tag_has_its_drafts_held_from_then_on():
    server, drafts = Server("chat"), []
    server.replies = [saying("chat", "They are", " tired.\n</th", "ink>\n\nFour.")] * 2

    async def twice():
        async with server.model() as model:
            return [(await model.answer(HELLO, to))[0].text for to in (len, drafts.append)]

    assert asyncio.run(twice()) == ["Four."] * 2
    assert drafts == ["Four."]
