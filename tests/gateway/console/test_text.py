import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st

from wakeful.gateway.console.pages.merge_requests import lines_of
from wakeful.gateway.console.templating import short
from wakeful.gateway.console.text import exact, fields, markdown, sentence

PIECES = [
    *("<script>", "<img src=x onerror=a>", "![", "[", "](", ")", "<", ">", '"', "`", "```", "\n"),
    *("javascript:a", "data:image/png;base64,A", "https://example.com/a", "//example.com", "/bots"),
    *("# ", "|a|\n|-:|\n|b|", "*", " ", "]: ", "&quot;", "1. ", "> "),
]
HARMLESS = "p a br code pre em strong s ul ol li blockquote hr div table thead tbody tr th td"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_markdown_can_neither_run_nor_load_anything(pieces):
    for tag in BeautifulSoup(markdown("".join(pieces)), "html.parser").find_all():
        assert tag.name in HARMLESS.split()
        assert set(tag.attrs) <= {"href", "target", "rel", "class", "start", "tabindex"}
        assert tag.get("href", "https://").startswith("https://")


def test_raw_html_is_text_and_an_image_is_a_link():
    shown = BeautifulSoup(markdown("<b>**hi**</b> ![cat](https://example.com/c)"), "html.parser")
    assert shown.text.strip() == "<b>hi</b> [image: cat]"
    assert (shown.strong.text, shown.a["href"]) == ("hi", "https://example.com/c")


@pytest.mark.parametrize("depth", [1, 7, 8, 15, 16, 200])
@pytest.mark.parametrize("mark", ["> ", "- ", "[", "*"])
def test_deeply_nested_text_is_not_lost(mark, depth):
    assert "needle" in markdown(mark * depth + "needle")


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("/tmp/home is full", "/tmp/home is full"),
        ("tkt_000001 is already open", "tkt_000001 is already open"),
        ("ada is paused", "ada is paused"),
        ("the `<b>` is wrong", "The <code>&lt;b&gt;</code> is wrong"),
    ],
)
def test_the_hosts_words_get_a_capital_unless_they_start_with_a_name(said, shown):
    assert sentence(said) == shown


def test_a_huge_paragraph_stays_text_and_the_rest_is_rendered():
    shown = markdown("<i>*a* " * 6000 + "\n\n**end**")
    assert "<i>" not in shown and "<em>" not in shown and "<strong>end</strong>" in shown


def test_arguments_hide_nothing():
    assert exact("rm\u202e é\r\u00a0<\n") == (
        "rm<mark>U+202E</mark> é<mark>U+000D</mark><mark>U+00A0</mark>&lt;\n"
    )
    assert fields({"a": "x", "b": "", "c": None}) == [("a", "x"), ("b", '""'), ("c", "null")]
    assert fields("not json") == [("text", "not json")]


@pytest.mark.parametrize(
    ("count", "shown"), [(0, "0"), (950, "950"), (12_345, "12.3k"), (999_999, "1M"), (1e7, "10M")]
)
def test_a_count_is_cut_to_three_figures(count, shown):
    assert short(count) == shown


def test_a_line_of_a_file_is_never_taken_for_a_diffs_own():
    head = "diff --git a/q.sql b/q.sql\nindex 1..2\n--- a/q.sql\n+++ b/q.sql\n@@ -7,2 +9,2 @@\n"
    lines = lines_of(head + "--- a comment\n+++ b\f@@ -1 +1\n same\n")
    assert [(it.kind, it.old, it.new) for it in lines] == [
        ("file", 0, 0),
        ("note", 0, 0),
        ("removed", 7, 0),
        ("added", 0, 9),
        ("same", 8, 10),
    ]
