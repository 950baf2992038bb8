"""The commands in the docs give the output that the docs show. `...` stands for any lines."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support.daemon import WAKEFUL

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    home = tmp_path_factory.mktemp("docs") / "week"
    subprocess.run([sys.executable, ROOT / "examples" / "ci_week.py", home], check=True)
    return home


@pytest.mark.parametrize("page", ["tuning", "cost", "inspector", "policy"])
def test_a_page_shows_what_its_commands_really_print(page, week, tmp_path):
    text, home = (ROOT / "docs" / f"{page}.md").read_text(), week
    (tmp_path / "bots").mkdir()
    for name, content in re.findall(r"```yaml\n# (\S+)\n(.*?)```", text, re.DOTALL):
        (tmp_path / name).write_text(content)
    if page == "policy":
        home = tmp_path
        (home / "wakeful.yaml").write_text((week / "wakeful.yaml").read_text())
    examples = re.findall(r"```console\n\$ wakeful ([^\n]*)\n(.*?)```", text, re.DOTALL)
    assert examples
    env = os.environ | {"WAKEFUL_HOME": str(home), "TZ": "UTC"}
    for command, shown in examples:
        words = [WAKEFUL, *shlex.split(command)]
        printed = subprocess.check_output(words, cwd=tmp_path, env=env, text=True)
        pattern = ".*".join(map(re.escape, shown.split("...\n")))
        assert re.fullmatch(pattern, printed, re.DOTALL), f"{command} printed:\n{printed}"
