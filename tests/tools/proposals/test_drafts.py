"""What a bot's proposal would write, and all that it is refused."""

import pytest
from support.rig import write_home

from wakeful.config.home import load_home
from wakeful.core.errors import Refusal
from wakeful.core.proposals.rows import Edit
from wakeful.tools.proposals.drafts import draft

PROFILE = """\
# Ada, as I like her.
persona: Be brief.  # keep it short

policy:
  # CI is noisy.
  - name: ci
    match: {topic: "ci.*"}   # every repository
    wake: now  # for now
    cooldown_seconds: 60

  - {name: logs, match: {topic: log}, wake: silent}
# Money.
budget:
  tokens_per_day: 1_000_000
"""
RULE = "{match: {topic: 'ci.*'}, wake: passive}"


def drafted(path, text, *edit, encoding="utf-8", **others):
    write_home(path, ada={}, **others)
    (path / "bots/ada.yaml").write_bytes(text.encode(encoding))
    return draft(load_home(path), "ada", "dm", Edit(*edit))


@pytest.mark.parametrize(
    ("edit", "old", "new"),
    [
        (("persona", "", "Say: hi"), "Be brief.", '"Say: hi"'),
        (
            ("persona", "", "One.\n\ntools: {}"),
            "Be brief.  # keep it short",
            "|-  # keep it short\n  One.\n\n  tools: {}",
        ),
        (("policy", "ci", RULE), "now  # for now\n    cooldown_seconds: 60", "passive  # for now"),
        (("policy", "logs", ""), "\n  - {name: logs, match: {topic: log}, wake: silent}", ""),
        (("policy", "logs", "{match: {topic: log}, wake: now}"), "silent", "now"),
        (("policy", "rest", "wake: now"), "silent}", "silent}\n  - name: rest\n    wake: now"),
        (
            ("schedules", "plan", "{cron: 0 8 * * *, text: Plan.}"),
            "1_000_000",
            '1_000_000\nschedules:\n  - name: plan\n    cron: "0 8 * * *"\n    text: Plan.',
        ),
    ],
)
def test_only_what_differs_is_rewritten_and_a_second_time_nothing(tmp_path, edit, old, new):
    made = drafted(tmp_path, PROFILE, *edit)
    assert made.data.decode() == PROFILE.replace(old, new)
    assert "budget" not in made.diff
    assert drafted(tmp_path, made.data.decode(), *edit).diff == ""


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment",
        "{}",
        '{"sandbox": "none", "policy": []}',
        "---\npersona:\npolicy:  # none yet\n",
        "persona: >-  # folded\n  Two\n  lines.\n\n# Next.\npolicy:\n- name: ci\n  wake: now\n",
        "policy:\n  - cooldown_seconds: 5\n    wake: now\n    name: ci\npersona: |\n  Old.\n",
        "  persona: indented\n  policy: [{name: ci, wake: now}]",
        "extends: coder\n",
    ],
)
@pytest.mark.parametrize("persona", ["Né « ici » \u2028 # 😀", "One.\n  Two."])
def test_any_layout_takes_each_edit(tmp_path, text, persona):
    for edit in ("persona", "", persona), ("policy", "ci", RULE), ("policy", "ci", ""):
        made = drafted(tmp_path, text, *edit)
        assert made.diff and made.data.count(b"#") >= text.count("#") - text.count("# 😀")
        text = made.data.decode()
    (tmp_path / "bots/ada.yaml").write_text(text)
    profile = load_home(tmp_path).profiles["ada"]
    assert (profile.persona, profile.policy) == (persona, ())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_files_encoding_and_line_endings_stay(tmp_path, encoding):
    text = PROFILE.replace("\n", "\r\n")
    made = drafted(tmp_path, text, "persona", "", "é", encoding=encoding)
    assert made.data == text.replace("Be brief.", '"é"').encode(encoding)


ROUTE = "match: {kind: event}, wake: now, route: dm"


@pytest.mark.parametrize(
    ("text", "edit", "error"),
    [
        ("", ("policy", "a", "wake: soon"), "wake"),
        ("", ("policy", "a", "wake: now\ntools: {shell: allow}"), "tools"),
        ("", ("policy", "a", "wake: now\n---\nsandbox: none"), "second YAML document"),
        ("", ("policy", "a", f"{{{ROUTE}, route_outsiders: true}}"), "route_outsiders"),
        ("", ("policy", "a", f"{{{ROUTE}}}"), "`route`"),
        (
            f"policy: [{{name: a, {ROUTE}, route_outsiders: true}}]",
            ("policy", "a", ""),
            "outsiders",
        ),
        ("", ("schedules", "a", "{every_seconds: 1, text: x}"), "at most every"),
        ("", ("schedules", "a", "{cron: '@daily', text: x, conversation: 'chat:2'}"), "send_to"),
        ("", ("schedules", "a", "{cron: '@daily', text: x, command: id}"), "command"),
        ("persona: &p ls\nallow_commands: [*p]", ("persona", "", "rm"), "alias|anchor"),
        (
            "policy: [{name: a, wake: now, match: &m {topic: [ls]}},"
            " {name: b, wake: now, match: *m}]",
            ("policy", "a", "{wake: now, match: {topic: [rm]}}"),
            "alias",
        ),
        ("extends: base", ("schedules", "b", "{cron: '@daily', text: x}"), "inherited"),
        ("", ("skill", "../../ada", "x", "x"), "lower-case"),
        ("", ("skill", "bread", "x", ""), "description"),
        ("", ("skill", "owners", "x", "x"), "the owner's"),
    ],
)
def test_what_is_invalid_or_reaches_further_is_refused(tmp_path, text, edit, error):
    for name, content in {
        "profiles/base.yaml": "schedules: [{name: a, cron: '@daily', text: x}]",
        "skills/owners/SKILL.md": "---\ndescription: Mine.\n---\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(content)
    with pytest.raises(Refusal, match=error):
        drafted(tmp_path, text, *edit)


def test_a_bot_cannot_change_another_through_extends(tmp_path):
    with pytest.raises(Refusal, match="bob takes its settings"):
        drafted(tmp_path, "", "persona", "", "New.", bob={"extends": "ada"})
