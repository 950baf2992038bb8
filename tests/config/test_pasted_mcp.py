import json

import pytest

from wakeful.config.problems import Invalid
from wakeful.config.tree import parse_tree
from wakeful.config.typed import decode
from wakeful.core.settings.profile import Profile

LOCAL = {"command": "npx", "args": ["-y", "@a/b"], "env": {"KEY": "hunter2"}}
REMOTE = {
    "type": "http",
    "url": "https://a.test/mcp",
    "headers": {"Authorization": "Bearer hunter2", "X-Team": "hunter2"},
}


def profile(text):
    return decode(parse_tree(text.encode(), "ada.yaml"), Profile)


@pytest.mark.parametrize("under", [("mcpServers",), ("mcpServers", "mcp"), ("mcp",)])
def test_a_pasted_block_gets_yaml_that_loads_and_repeats_no_secret(under):
    pasted = {"local": LOCAL, "remote": REMOTE}
    for key in under:
        pasted = {key: pasted}
    with pytest.raises(Invalid) as invalid:
        profile(json.dumps(pasted))
    assert "hunter2" not in str(invalid.value)
    first, second = (profile(it.message.split("`")[1]).mcp for it in invalid.value.problems)
    local, remote = first["local"], second["remote"]
    assert (local.command, local.credentials) == (("npx", "-y", "@a/b"), ("KEY",))
    assert (remote.token_env, remote.headers_env) == ("REMOTE_TOKEN", {"X-Team": "REMOTE_X_TEAM"})


@pytest.mark.parametrize("value", ["$KEY", "${input:key}", "${KEY:-none}"])
def test_a_variable_in_a_form_that_would_be_passed_on_unread_is_refused(value):
    with pytest.raises(Invalid, match=r"only as \$\{NAME\}"):
        profile(json.dumps({"mcp": {"a": {"command": ["a"], "env": {"KEY": value}}}}))
