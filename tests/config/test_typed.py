from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Meta, field

from wakeful.config.problems import Invalid
from wakeful.config.tree import parse_tree
from wakeful.config.typed import decode, load
from wakeful.core.settings.section import Count, EnvName, Name, Section


class Cat(Section, frozen=True, tag="cat", tag_field="kind"):
    lives: int = 9


class Dog(Section, frozen=True, tag="dog", tag_field="kind"):
    name: str


class Sample(Section, frozen=True):
    text: str = ""
    count: Count = 1
    ratio: float = 0
    flag: bool = False
    mode: Literal["on", "off", "digest"] | None = None
    words: tuple[str, ...] = ()
    some: Annotated[tuple[int, ...], Meta(min_length=1)] = (1,)
    ids: tuple[int | str, ...] = ()
    extra: dict[str, Any] = {}
    at: datetime | None = None
    sender: str = field(default="", name="from")
    key_env: EnvName | None = None
    pets: dict[Name, Cat | Dog] = {}

    def __post_init__(self):
        if self.text == "bad":
            raise ValueError("`text` is no good")


def read(text):
    return decode(parse_tree(text.encode() if isinstance(text, str) else text, "f"), Sample)


def error(text):
    with pytest.raises(Invalid) as raised:
        read(text)
    return str(raised.value)


@pytest.mark.parametrize("word", ["off", "no", "12:30", "007", "1e6", "1.10", "2030-01-01"])
def test_text_stays_as_it_was_written(word):
    assert read(f"text: {word}\nwords: {word}") == Sample(text=word, words=(word,))


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("count: 10_000_000", {"count": 10**7}),
        ("count: 1e6", {"count": 10**6}),
        ("count: '010'", {"count": 10}),
        ("ratio: .5\nflag: Yes\nmode: off", {"ratio": 0.5, "flag": True, "mode": "off"}),
        ("ids: [-100, '12', 007, U1]", {"ids": (-100, "12", "007", "U1")}),
        ("extra: {a: [1, 0.5, no, true, '1']}", {"extra": {"a": [1, 0.5, "no", True, "1"]}}),
        ("at: 2030-01-02 08:00Z", {"at": datetime(2030, 1, 2, 8, tzinfo=UTC)}),
        (r'{"text": "a\ud83d\uDE00"}', {"text": "a\N{GRINNING FACE}"}),
        (r'text: "\ud83d\ude00"'.encode("utf-16"), {"text": "\N{GRINNING FACE}"}),
        (r"""words: [\ud83d, '\ude00', "\\ud83d"]""", {"words": (r"\ud83d", r"\ude00", r"\ud83d")}),
        ("from: me", {"sender": "me"}),
        ("pets: {a: {kind: dog, name: x}}", {"pets": {"a": Dog("x")}}),
        ("", {}),
        ("# nothing\n---\n", {}),
        ("text:\ncount: ~\npets:\n  a:\nwords:\n  -\n", {}),
        ("---\ncount: 2\n---\n", {"count": 2}),
        (
            "pets:\n  a: &a {kind: cat, lives: 1}\n  b: {lives: 2, <<: *a}\n  c: *a",
            {"pets": {"a": Cat(1), "b": Cat(2), "c": Cat(1)}},
        ),
    ],
)
def test_the_type_decides_what_a_value_means(text, values):
    assert read(text) == Sample(**values)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_from_windows_read_the_same(encoding):
    text = "text: |\r\n  café\r\n  two\r\ncount: 2\r\n"
    assert read(text.encode(encoding)) == Sample(text="café\ntwo\n", count=2)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\ncuont:", "f:2: unknown key `cuont`; did you mean `count`?"),
        ("zzz: 1", "choose from: text, count"),
        ("count: 1\ncount: 2", "f:2: `count` is repeated (first on line 1)"),
        ("mode: digets", "must be one of `on`, `off`, `digest`; did you mean `digest`?"),
        ("count: 0", "at least 1"),
        ("count: 10.000", "whole number"),
        ("count: 10,000", "plain digits"),
        ("count: 1e99", "whole number"),
        ("ratio: .nan", "must be a number"),
        ("some: []", "length 1 or more"),
        ("words:\n  - a\n  - b: c", "f:3: words[1]: must be text; quote"),
        ("words:\n  a: b", "start each item with `- `"),
        ("pets:\n  a:\n    kind: dog", "f:2: pets.a: `name` is missing"),
        ("pets:\n  a: {lives: 1}", "add `kind`, one of: cat, dog"),
        ("pets:\n  a b: {kind: cat}", "f:2: pets.a b: must be a name"),
        ("count: 1\ntext: bad", "f:2: `text` is no good"),
        ("pets:\n\ta: 1", "f:2: not valid YAML"),
        ("pets:\n\ta: 1", "spaces, not tabs"),
        ("text: \u201cci.*\u201d", "curly quotes"),
        ("pets:\n\u00a0\u00a0a: 1", "f:2: a no-break"),
        ("count: 1\ntext:\u00a0a\npets: {}", "a no-break"),
        ("extra: {shell:deny}", "space after the colon"),
        ("text: 'open\ncount: 1\n", "f:1: not valid YAML"),
        ('text: "C:\\path"', "single quotes"),
        ('count: 1\ntext: "\\ud83d"', "f:2: a `\\u` escape is half of a character"),
        (r'text: "\ud83d\ude00\UFFFFFFFF"', "escape is no character"),
        ("text: !env X", "tags are not read"),
        ("count: 1\n---\ncount: 2", "f:3: a second YAML document"),
        ("extra: &a {b: *a}", "no finished anchor"),
        ("```yaml\ncount: 1\n```", "remove the ``` lines"),
        ("- a", "must be a mapping"),
        ("count: 1\ntext: café au lait".encode("cp1252"), "f:2: not text"),
    ],
)
def test_an_error_has_its_line_and_its_fix(text, said):
    assert said in error(text)


def test_all_errors_of_a_file_are_listed():
    assert error("count: x\nflag: x").splitlines() == [
        "2 errors",
        "f:1: count: must be a whole number in plain digits, at least 1",
        "f:2: flag: must be true or false",
    ]


@pytest.mark.parametrize(
    "secret", ["sk-proj-Zx9Qw8Er7", "xoxb-1-Zx9Qw8Er7", "123456:AAHZx9Qw8Er7Ty6Ui5Op4-s3Df2"]
)
@pytest.mark.parametrize(
    "form", ["key_env: {}", "mode: {}", "{}: 1", "{}", "text: *{}", "pets:\n  {}: 1", "text: '{}"]
)
def test_a_pasted_secret_is_not_echoed(form, secret):
    assert "Zx9Qw8Er7" not in error(form.format(secret))


def test_nesting_and_aliases_are_bounded():
    assert "nested more than 32" in error("extra: " + "[" * 40 + "]" * 40)
    assert "nest" in error("extra: " + "[" * 500_000)
    doubling = (f"  a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]" for n in range(25))
    assert "with aliases expanded" in error("extra:\n  a0: &a0 x\n" + "\n".join(doubling))
    deepening = (f"  a{n + 1}: &a{n + 1} [*a{n}]" for n in range(2000))
    assert "nested more than 32" in error("extra:\n  a0: &a0 x\n" + "\n".join(deepening))


def test_a_later_check_can_name_the_line_of_a_key_path(tmp_path):
    (path := tmp_path / "a.yaml").write_text("count: 2\nwords:\n  - a\n  - b\n")
    value, tree = load(path, Sample)
    assert value.words == ("a", "b")
    assert str(tree.problem_at(("words", 1), "no")) == f"{path}:4: words[1]: no"


PIECES = [*Sample.__struct_fields__, *"[]{},-?|>'\"#\t\n1", ": ", "\n  ", "&a ", "*a", "<<", "!!"]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_gives_a_value_or_an_error_with_a_line(text):
    try:
        assert isinstance(read(text), Sample)
    except Invalid as invalid:
        assert all(problem.line >= 1 and problem.message for problem in invalid.problems)
