import subprocess

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.workplaces import call, needs_sandbox, offered, workplace

from wakeful.core.errors import Refusal
from wakeful.core.settings.allow_rules import plain_argv
from wakeful.core.settings.tools import Shell
from wakeful.tools.builtin import shell
from wakeful.tools.sandbox import process

RULES = ["git status", "git log *", "echo 'a b'", "printf *"]


def allowed(place, command, name="shell"):
    [need] = offered(shell, place)[name].needs(None, None, shell.ShellArguments(command))
    return need.rule == "allow"


def test_the_shell_asks_is_never_repeated_and_is_for_assignments_only(tmp_path):
    tool = offered(shell, workplace(tmp_path))["shell"]
    assert (tool.default, tool.safe_to_repeat) == ("ask", False)
    assert tool.roles == {"worker", "coder", "reviewer"}


def test_a_reviewer_gets_no_shell_without_a_sandbox(tmp_path):
    assert not offered(shell, workplace(tmp_path, role="reviewer", sandbox="none"))


def test_a_command_runs_in_the_workspace_and_gives_its_code_and_output(tmp_path):
    place = workplace(tmp_path, sandbox="none")
    ran = call(shell, place, "shell", command=r"cat; pwd; printf 'é\377' >&2; yes | true; exit 3")
    assert ran == shell.Ran(3, f"{place.workspace}\né\ufffd")


def test_a_command_that_times_out_gives_its_output_so_far(tmp_path):
    place = workplace(tmp_path, sandbox="none", limits={"tool_seconds": 1.5})
    ran = call(shell, place, "shell", command="echo begun; sleep 60")
    assert ran == shell.Ran(137, "begun\n", "killed after 1.5 seconds")


def test_of_endless_output_the_head_and_the_tail_are_kept(tmp_path):
    command = "echo first; yes | head -c 50000000; echo last"
    output = call(shell, workplace(tmp_path, sandbox="none"), "shell", command=command).output
    assert output.startswith("first\n") and output.endswith("last\n")
    assert f"[{50_000_011 - process.MAX_OUTPUT_BYTES} bytes left out]" in output
    assert len(output) < process.MAX_OUTPUT_BYTES + 100


@pytest.mark.parametrize("command", ["echo \0", "#" * 200_000], ids=["nul", "long"])
def test_a_command_that_no_system_could_run_is_refused(tmp_path, command):
    with pytest.raises(Refusal, match="a command"):
        call(shell, workplace(tmp_path, sandbox="none"), "shell", command=command)


@pytest.mark.parametrize(
    "command",
    ["git status", " git  'status'\n", "git log", "git log HEAD~2 --grep='a; $b'", 'echo "a b"'],
)
def test_an_allow_rule_matches_the_words_however_they_are_quoted(tmp_path, command):
    assert allowed(workplace(tmp_path, allow_commands=RULES), command)


@pytest.mark.parametrize(
    "command",
    [
        *("git status -s", "git statusx", "git", "git logs", "./git log", "A=1 git log", ""),
        *("echo a b", "git -c x=y log", "git status; rm -rf x", "git log && x", "git log | x"),
        *("git log &", "git log\nx", "git log\rx", "git log > x", "git log < x", "git log <(x)"),
        *("git log $(x)", "git log `x`", 'git log "$(x)"', "git log $X", "git log $'x'"),
        *("git log *", "git log ?", "git log [a]", "git log {a,b}", "git log ~", "git log a=~"),
        *("git log #'\nx\n#'", "git log \\; x", "git log 'open", "(git log)", "git\xa0log"),
    ],
)
def test_an_allow_rule_never_matches_more_than_one_plain_command(tmp_path, command):
    assert not allowed(workplace(tmp_path, allow_commands=RULES), command)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.lists(st.sampled_from([*"ab= ~#:^é-", "'$;\"'", '"\'*"', "''"]), max_size=8))
def test_a_plain_command_has_the_words_that_a_shell_would_give_it(pieces):
    command = "printf '%s\\0' first " + "".join(pieces)
    if argv := plain_argv(command):
        words = subprocess.check_output(["sh", "-c", command], encoding="utf-8")
        assert words.split("\0")[:-1] == argv[2:]


def test_no_builtin_evaluates_the_arguments_of_an_allowed_command(tmp_path):
    place = workplace(tmp_path, sandbox="none", allow_commands=RULES)
    call(shell, place, "shell", command="printf -v 'a[$(touch ran)]' x")
    assert not (place.workspace / "ran").exists()


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"allow_commands": ["ls | wc"]}, "not one plain command"),
        ({"allow_commands": ["*"]}, "not one plain command"),
        ({"allow_commands": ["pr list"], "program": "gh"}, "must begin with the program"),
        ({"program": "gh pr"}, "no arguments"),
    ],
)
def test_a_rule_or_program_that_could_never_match_is_a_config_error(entry, cause):
    with pytest.raises(msgspec.ValidationError, match=cause):
        msgspec.convert(entry, Shell)


@pytest.fixture
def with_token(tmp_path, monkeypatch):
    needs_sandbox()
    monkeypatch.setenv("BOT_TOKEN", "s3cret-value")
    shells = {
        "open": {"description": "For the forge.", "credentials": {"TOKEN": "BOT_TOKEN"}},
        "one": {
            "program": "printenv",
            "credentials": ["BOT_TOKEN"],
            "allow_commands": ["printenv"],
        },
    }
    return workplace(tmp_path, shells=shells, allow_commands=["ls"])


def test_only_its_own_shell_sees_a_credential_and_the_output_never_does(with_token):
    command = 'echo "${#TOKEN} $TOKEN$BOT_TOKEN"'
    assert call(shell, with_token, "open", command=command).output == "12 ************\n"
    assert call(shell, with_token, "shell", command=command).output == "0 \n"
    assert offered(shell, with_token)["open"].description.startswith("For the forge.")


def test_a_credential_is_on_no_command_line(with_token, monkeypatch):
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda a, **k: started.extend(a) or popen(a, **k))
    assert call(shell, with_token, "open", command='test -n "$TOKEN"').exit_code == 0
    assert started and "s3cret" not in " ".join(started)


def test_no_part_of_a_credential_survives_where_the_output_is_cut(with_token):
    output = call(shell, with_token, "open", command='yes "$TOKEN" | head -n 999999').output
    assert set(output.partition("[")[0] + output.partition("]")[2]) == {"*", "\n"}


def test_a_shell_for_one_program_runs_nothing_else_and_has_its_own_rules(with_token):
    assert call(shell, with_token, "one", command="printenv BOT_TOKEN").output == "*" * 12 + "\n"
    for command in ("env", "printenv | rev", "printenv; env", "./printenv", "A=1 printenv"):
        with pytest.raises(Refusal, match="must be `printenv`"):
            call(shell, with_token, "one", command=command)
    assert allowed(with_token, "printenv", "one") and not allowed(with_token, "ls", "one")


def test_a_missing_credential_is_named(with_token, monkeypatch):
    monkeypatch.delenv("BOT_TOKEN")
    with pytest.raises(Refusal, match="BOT_TOKEN, which is not set"):
        call(shell, with_token, "open", command="true")
