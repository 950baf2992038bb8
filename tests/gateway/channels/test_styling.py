"""Markdown as runs of styled text, whole and cut into parts."""

import random
import re

import pytest

from wakeful.core.outbox.content import Outgoing
from wakeful.core.outbox.splitting import lead_in, spans, units_in
from wakeful.gateway.channels.styling import renderings, text_of
from wakeful.gateway.channels.telegram.entities import styled


def parts(text, units=500):
    cuts = spans(text, units)
    return [Outgoing("id", text[a:b], True, lead_in=lead_in(text, a)) for a, b in cuts]


def best(outgoing):
    return next(renderings(outgoing))


def code_in(outgoing):
    return [run for run in best(outgoing) if "pre" in run.styles]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("- a\n  - b\n- c\n\n3. d\n4. e", "• a\n  • b\n• c\n\n3. d\n4. e"),
        ("````md\n```\n# x\n```\n````", "```\n# x\n```"),
        ("~~~\n**x**\n~~~\n~~y~~", "**x**\ny"),
        ("这是**重点**内容", "这是重点内容"),
        ("<https://a.example/é> ![cat](c.png)", "https://a.example/é cat (c.png)"),
        (f"|a|b|\n|-|-|\n|1|{'x' * 70}|\n|2|y|", f"a: 1\nb: {'x' * 70}\n\na: 2\nb: y"),
    ],
)
def test_markdown_is_shown(written, shown):
    assert text_of(best(parts(written)[0])) == shown


@pytest.mark.parametrize(
    "text",
    [
        "a*b*c, 2**3**4, __init__.py and src/**/*.py or lib/**/*.js",
        "[1]: https://a.example",
        "| a |\n| - |\n| kept | too |",
        ">" * 40 + " deep",
        "```",
    ],
)
def test_what_markdown_would_lose_stays_as_it_was_written(text):
    assert text_of(best(parts(text)[0])) == text


def test_emphasis_that_is_nested_without_end_is_sent_as_it_was_written():
    text = "*" * 2000 + "a" + "*" * 2000
    assert styled(parts(text, 4096)[0]) == (text, [])


def test_a_block_that_fits_in_a_part_is_not_cut():
    code = "x = 1\n\n" * 50
    first, second = parts(f"{'word ' * 60}\n```py\n{code}```\nEnd")
    assert not code_in(first) and code_in(second)[0].text == code[:-1]


def test_each_part_of_a_long_table_has_its_headings_and_whole_rows():
    cut = parts("| n | square |\n|--|--|\n" + "".join(f"| {n} | {n * n} |\n" for n in range(99)))
    grids = [code_in(it)[0].text.split("\n") for it in cut]
    assert len(cut) > 2 and all(grid[0].split() == ["n", "│", "square"] for grid in grids)
    rows = [line.split() for grid in grids for line in grid[2:]]
    assert rows == [[str(n), "│", str(n * n)] for n in range(99)]


@pytest.mark.parametrize("lines", range(45, 52))
def test_code_in_a_nested_list_keeps_its_language_and_indentation_in_each_part(lines):
    code = "\n".join(f"  # {n:02}" for n in range(2 * lines))
    block = "".join(f"    {line}\n" for line in ["```c++", *code.split("\n"), "```"])
    runs = [run for it in parts(f"- a\n  - b\n{block}") for run in code_in(it)]
    assert "\n".join(run.text for run in runs) == code and {it.language for it in runs} == {"c++"}


def test_a_reply_with_too_many_styles_keeps_its_blocks_of_code():
    (part,) = parts("**a** " * 200 + "\n```py\nx\n```", 4096)
    assert [(it["type"], it["language"]) for it in styled(part)[1]] == [("pre", "py")]


@pytest.mark.parametrize("seed", range(10))
def test_any_mix_of_markdown_fits_and_keeps_every_word(seed):
    marks = [*"*_`|>[]()\n\n\n \r", "**", "\n```\n", "\n- ", "\n|-|-|\n", "\n    ", "😀", "\n# "]
    choose = random.Random(seed).choice
    text = "".join(f"{choose(marks)}{choose(marks)} w{n}w " for n in range(600))
    shown = ""
    for part in parts(text):
        assert units_in(part.text) <= 500
        shown += "".join(run.text + run.language for run in best(part))
    assert set(re.findall(r"w\d+w", text)) <= set(re.findall(r"w\d+w", shown))
