import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.daemon import script
from support.hosting import in_loop
from support.rig import report, write_home

from wakeful.embed import ModelError, Refusal, call, rehearse, say

PAGE = Path(__file__).parents[2] / "docs/python.md"


@pytest.mark.parametrize(("index", "printed"), [(0, "noted\n"), (1, "All green.\n")])
def test_the_documented_examples_run(daemon, index, printed):
    code = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[index]
    command = [sys.executable, "-c", code, daemon.home]
    run = subprocess.run(command, cwd=daemon.home, capture_output=True, text=True, timeout=120)
    assert (run.stdout, run.stderr) == (printed, "")


@in_loop
async def test_a_rehearsal_runs_real_tools_and_leaves_the_home_and_workspace_alone(tmp_path):
    home = write_home(tmp_path / "home", ada={"workspace": str(tmp_path / "work")})
    before = sorted(tmp_path.rglob("*"))
    steps = call("shell", command="touch made"), report("completed"), say("bye")
    async with rehearse(home, script(*steps)) as host:
        await host.send("ada", "DELEGATE")
        await host.settle()
        with pytest.raises(Refusal, match="'yes'"):
            await host.decide(host.approvals()[0].id, "yes")
        await host.decide(host.approvals()[0].id, "allow")
        await host.settle()
        assert [it.activity for it in host.assignments("ada")] == ["idle"]
    assert sorted(tmp_path.rglob("*")) == before


@in_loop
async def test_each_timer_fires_at_its_own_time(tmp_path):
    tries = []

    def down(ask):
        tries.append(host.now)
        raise ModelError("passing", "down", retry_after_seconds=100)

    async with rehearse(write_home(tmp_path), down) as host:
        await host.send("ada", "hello")
        await host.advance(350)
    assert [round((it - tries[0]).total_seconds()) for it in tries] == [0, 100, 200, 300]


@in_loop
async def test_a_scripts_own_error_reaches_the_test(tmp_path):
    async with rehearse(write_home(tmp_path), lambda ask: 1 / 0) as host:
        await host.send("ada", "hello")
        with pytest.raises(ZeroDivisionError):
            await host.settle()
