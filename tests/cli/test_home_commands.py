import json
import stat

import pytest
from support.home_files import write_home

from wakeful.cli.main import run
from wakeful.config.home import load_home
from wakeful.core.errors import Mistake
from wakeful.tools.sandbox import runner as sandbox

LOCAL = "http://127.0.0.1:8080/v1"


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "WAKEFUL_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "my home"


@pytest.fixture
def wakeful(home, capsys):
    return lambda *words: (run([*words, "--home", str(home)]), capsys.readouterr().out)


@pytest.mark.parametrize(
    ("words", "provider", "key"),
    [
        ("", "openai", "OPENAI_API_KEY"),
        ("--provider anthropic", "anthropic", "ANTHROPIC_API_KEY"),
        ("--provider ollama --model qwen3:8b", "openai", None),
        ("--provider openrouter --model a/b", "openai", "OPENROUTER_API_KEY"),
        (f"--provider openai --base-url {LOCAL} --model m", "openai", None),
        (f"--base-url {LOCAL} --model m --api-key-env MY_KEY", "openai", "MY_KEY"),
    ],
)
def test_init_writes_a_home_that_passes_check(wakeful, home, words, provider, key):
    wakeful("init", *words.split())
    model = load_home(home).settings.models["default"]
    assert (model.provider, model.api_key_env) == (provider, key)
    assert wakeful("check")[0] == 0
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o77 == 0 for path in [home, *home.rglob("*")])


@pytest.mark.parametrize(
    ("words", "cap"),
    [
        ("", 20),
        ("--provider anthropic", 20),
        ("--provider openrouter --model anthropic/claude-sonnet-4.5", 20),
        (f"--base-url {LOCAL} --model gpt-6.2-sol", None),
    ],
)
def test_init_caps_a_days_money_where_prices_are_known(wakeful, home, words, cap):
    said = wakeful("init", *words.split())[1]
    assert load_home(home).settings.budget.money_per_day == cap
    assert ("$20 a day" in said) == (" USD in and " in wakeful("check")[1]) == bool(cap)


@pytest.mark.parametrize("name", ["a: b #c", "null", "@cf/x", "{m}", "007", "é😀"])
def test_init_keeps_a_models_name_as_text(wakeful, home, name):
    wakeful("init", "--model", name)
    assert load_home(home).settings.models["default"].model == name


@pytest.mark.parametrize(
    ("place", "zone"),
    [
        ("Asia/Tokyo", "Asia/Tokyo"),
        (":/usr/share/zoneinfo/Europe/Paris", "Europe/Paris"),
        ("no: zone", "UTC"),
    ],
)
def test_init_gives_the_bot_the_machines_time_zone(wakeful, home, monkeypatch, place, zone):
    monkeypatch.setenv("TZ", place)
    wakeful("init")
    assert load_home(home).profiles["ada"].timezone == zone


@pytest.mark.parametrize(("words", "window"), [("", 32768), ("--context-tokens 8192", 8192)])
def test_init_says_when_a_servers_window_is_a_guess(wakeful, home, words, window):
    said = wakeful("init", "--base-url", LOCAL, "--model", "m", *words.split())[1]
    assert load_home(home).settings.models["default"].context_tokens == window
    assert ("is a guess" in said) == (not words)


@pytest.mark.parametrize("words", ["prompt", "policy test"])
def test_a_command_with_no_host_takes_the_only_bot(wakeful, home, words):
    wakeful("init")
    assert wakeful(*words.split()) == wakeful(*words.split(), "ada")
    (home / "bots/bob.yaml").touch()
    with pytest.raises(Mistake, match="say which bot: ada, bob"):
        wakeful(*words.split())


def test_a_client_with_no_home_is_told_to_write_one(wakeful, home, monkeypatch):
    monkeypatch.delenv("WAKEFUL_URL", raising=False)
    with pytest.raises(Mistake, match=f"wakeful init --home '{home}'"):
        wakeful("status")
    wakeful("init")
    with pytest.raises(Mistake, match=f"wakeful serve --home '{home}'"):
        wakeful("status")


def test_init_ends_with_the_next_commands(wakeful, home):
    last = wakeful("init")[1].splitlines()[-2:]
    assert last == ["  export OPENAI_API_KEY=...", f"  wakeful serve --home '{home}'"]


def test_init_never_overwrites(wakeful, home):
    (home / "bots").mkdir(parents=True)
    (home / "bots/ada.yml").write_text("persona: Mine.")
    wakeful("init")
    with pytest.raises(Mistake, match="exists already"):
        wakeful("init", "--model", "other")
    assert load_home(home).profiles["ada"].persona == "Mine."


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--bot ../x", "--bot must be a name"),
        ("--context-tokens lots", "--context-tokens must be"),
        ("--provider antropic", "did you mean `anthropic`"),
        ("--provider ollama", "add --model"),
        ("--model m --base-url localhost:80", "--base-url must be an http"),
        ("--api-key-env sk-12345", "--api-key-env must be the name of an environment variable"),
    ],
)
def test_init_with_a_bad_option_writes_nothing(wakeful, home, words, said):
    with pytest.raises(Mistake, match=said):
        wakeful("init", *words.split())
    assert not home.exists()


def test_check_reports_missing_keys_and_sandbox_but_passes(wakeful, home, monkeypatch):
    write_home(home, {"bots/a.yaml": "mcp:\n  x: {command: x, credentials: NO_SUCH_SECRET}"})
    monkeypatch.setattr(sandbox, "trouble", lambda: "Install bubblewrap.")
    code, said = wakeful("check")
    assert code == 0
    assert all(word in said for word in ("OPENAI_API_KEY", "NO_SUCH_SECRET", "Install bubblewrap"))
    write_home(home, {"bots/a.yaml": "sandbox: none"})
    assert "bubblewrap" not in wakeful("check")[1]


def test_check_gives_errors_as_json_and_fails(wakeful, home):
    write_home(home, {"bots/a.yaml": "\nsandbox: off"})
    code, said = wakeful("check", "--json")
    [error] = json.loads(said)["errors"]
    assert (code, error["file"], error["line"]) == (1, str(home / "bots/a.yaml"), 2)
