import os

import pytest
from support.home_files import MODELS, write_home

from wakeful.config.home import invalid_profiles, load_home
from wakeful.config.inheritance import BUILT_IN, Inheritance
from wakeful.config.prompt import PARTS, system_prompt
from wakeful.core.errors import Mistake


@pytest.fixture
def load(tmp_path):
    return lambda files: load_home(write_home(tmp_path, files))


@pytest.fixture
def error(load, tmp_path):
    def error(files):
        with pytest.raises(Mistake) as raised:
            load(files)
        return str(raised.value).replace(f"{tmp_path}/", "")

    return error


def test_a_missing_home_says_to_run_init(tmp_path):
    with pytest.raises(Mistake, match="wakeful init --home"):
        load_home(tmp_path / "none")


def test_a_misnamed_settings_file_is_pointed_out(tmp_path):
    (tmp_path / "wakeful.yaml.txt").touch()
    with pytest.raises(Mistake, match=r"rename it to wakeful\.yaml"):
        load_home(tmp_path)


def test_backups_and_hidden_files_are_ignored(load):
    aside = [
        "a.yaml~",
        ".a.yaml.swp",
        "#a.yaml#",
        "._a.yaml",
        "a.yaml.bak",
        "README.md",
        "old/b.yml",
    ]
    home = load({f"bots/{name}": "[" for name in aside} | {"bots/a.yaml": "", "bots/b.yml": ""})
    assert list(home.profiles) == ["a", "b"]


@pytest.mark.parametrize("name", ["ada.yaml.txt", "ADA.YAML", "ada", "ada.json", "ada.txt"])
def test_a_file_meant_as_a_profile_is_not_skipped(error, name):
    assert f"bots/{name}:1: this file would not be read" in error({f"bots/{name}": ""})


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"bots/a.yaml": "", "bots/a.yml": ""}, "bots/a.yml:1: a.yaml is here too"),
        ({"wakeful.yml": ""}, "wakeful.yml:1: wakeful.yaml is here too"),
        ({"bots/a b.yaml": ""}, "the file's name: must be a name"),
        ({"bots/a.yaml": "#" * (2 << 20)}, "at most 1 MiB"),
        ({"bots/a.yaml": "\nmodel: defualt"}, "a.yaml:2: model: `models` in wakeful.yaml has no"),
        ({"bots/a.yaml": "models:\n  coder: [default, x]"}, "a.yaml:2: models.coder:"),
        ({"bots/a.yaml": "", "wakeful.yaml": ""}, "has no `default`; add it"),
        (
            {"bots/a.yaml": "policy:\n- {name: x, wake: now}\n- {name: x, wake: now}"},
            "another rule, here or inherited, is named `x`",
        ),
        ({"bots/a.yaml": "workspace: $HOME/x"}, "cannot be expanded"),
        ({"bots/a.yaml": "sandbox: {read_only: data}"}, "the Host's own files"),
        ({"bots/a.yaml": "\nextends: codr"}, "a.yaml:2: extends: no profile is named `codr`; did"),
        ({"bots/a.yaml": "extends: a"}, "a circle (a -> a)"),
        ({"bots/a.yaml": "extends: b", "bots/b.yaml": "extends: a"}, "a circle (a -> b -> a)"),
        ({"profiles/unused.yaml": "persnoa: x"}, "profiles/unused.yaml:1: unknown key"),
        ({"prompts/comon.md": ""}, "did you mean `common`?"),
    ],
)
def test_a_fault_in_the_home_names_its_file(error, files, said):
    assert said in error(files)


def test_errors_of_all_files_are_listed_and_a_parents_only_once(error):
    files = {"wakeful.yaml": "listen: x", "profiles/p.yaml": "x: 1"}
    said = error(files | {"bots/a.yaml": "extends: p", "bots/b.yaml": "extends: p"})
    assert said.startswith("2 errors\nprofiles/p.yaml:1:")


def test_loading_gives_up_after_a_hundred_errors(error):
    said = error({f"bots/b{n}.yaml": "x: 1" for n in range(120)}).splitlines()
    assert (len(said), said[-1]) == (22, "and 80 more, at least")


def test_a_pipe_does_not_hang_the_load(error, tmp_path):
    (tmp_path / "bots").mkdir()
    os.mkfifo(tmp_path / "bots/a.yaml")
    assert "ordinary file" in error({})


def test_a_money_budget_needs_prices_for_every_fallback(error):
    priced = "  paid: {provider: openai, model: m, prices: {input: 1, output: 2}}"
    bot = "model: paid\nmodels: {reviewer: [paid, default]}\nbudget:\n  money_per_day: 5"
    said = error({"wakeful.yaml": MODELS + priced, "bots/a.yaml": bot})
    assert said.startswith("bots/a.yaml:4: budget.money_per_day: the model `default` has no")


def test_paths_are_made_absolute(load, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    text = "workspace: ~/w\nskills: skills\nsandbox: {read_only: [/opt, ~/.cargo]}"
    a, b = load({"bots/a.yaml": text, "bots/b.yaml": ""}).profiles.values()
    assert (a.workspace, a.skills) == ("/home/someone/w", (f"{tmp_path}/skills",))
    assert a.sandbox.read_only == ("/opt", "/home/someone/.cargo")
    assert b.workspace == f"{tmp_path}/workspaces/b"
    c = load({"bots/c.yaml": "shells: {go: {sandbox: {path: ~/go}}}"}).profiles["c"]
    assert c.shells["go"].sandbox.path == ("/home/someone/go",)


@pytest.mark.parametrize("path", [".", "data", "bots/x", "prompts", "x/../data/y", "link"])
def test_a_workspace_cannot_be_the_hosts_own_files(error, tmp_path, path):
    (tmp_path / "link").symlink_to("data")
    assert "bots/a.yaml:1: workspace: would show" in error({"bots/a.yaml": f"workspace: {path}"})


def test_mappings_merge_rules_go_first_and_lists_replace(load):
    parent = "persona: P\nlimits: {turn_steps: 1, chain_turns: 2}\nsend_to: [x]\n"
    child = "extends: p\npersona:\nlimits: {turn_steps: 3}\nsend_to: [y]\n"
    rule = "policy: [{name: %s, wake: now}]"
    home = load({"profiles/p.yaml": parent + rule % "p", "bots/a.yaml": child + rule % "a"})
    [a] = home.profiles.values()
    assert (a.persona, a.limits.turn_steps, a.limits.chain_turns) == ("P", 3, 2)
    assert (a.send_to, [rule.name for rule in a.policy]) == (("y",), ["a", "p"])


@pytest.mark.parametrize("key", ["channels", "hooks", "schedules"])
def test_a_bots_ways_in_come_from_a_base_but_not_from_another_bot(tmp_path, key):
    files = {
        "profiles/p.yaml": f"{key}: x",
        "bots/a.yaml": "extends: p",
        "bots/b.yaml": "extends: a",
    }
    lineage = Inheritance(write_home(tmp_path, files), [])
    assert lineage.tree(lineage.bots["a"]).get(key).value == "x"
    assert lineage.tree(lineage.bots["b"]).get(key) is None


def test_the_default_workspace_is_not_inherited(load):
    assert (
        load({"bots/a.yaml": "", "bots/b.yaml": "extends: a"}).profiles["b"].workspace[-2:] == "/b"
    )


@pytest.mark.parametrize("name", sorted(path.stem for path in BUILT_IN.iterdir()))
def test_a_bot_can_extend_the_built_in_profile_of_its_own_name(load, name):
    assert load({f"bots/{name}.yaml": f"extends: {name}"}).profiles[name].persona


def test_a_check_after_loading_finds_the_inherited_line(load, tmp_path):
    home = load({"profiles/p.yaml": "tools:\n  shel: ask", "bots/a.yaml": "extends: p"})
    said = invalid_profiles(home, [("a", ("tools", "shel"), "no such tool")])
    assert str(said) == f"{tmp_path}/profiles/p.yaml:2: tools.shel: no such tool"


@pytest.mark.parametrize("role", PARTS)
def test_a_prompt_has_its_role_and_ends_with_the_persona(load, role):
    prompt = system_prompt(load({"bots/ada.yaml": "persona: Be {brief}."}), "ada", role)
    assert prompt.endswith("ada.\n\nBe {brief}.")
    assert ("create_assignment" in prompt) == (role == "orchestrator")
    assert ("report_to_orchestrator" in prompt) == (role != "orchestrator")


def test_a_home_overrides_a_prompt_file(load):
    home = load({"bots/a.yaml": "", "prompts/common.md": "Café\r\nrules\r\n".encode("utf-16")})
    assert system_prompt(home, "a", "worker").startswith("Café\nrules\n\n# Your role")
