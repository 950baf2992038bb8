import subprocess
import sys

import pytest
from home_files import write_home

from wakeful.cli.main import run


@pytest.mark.parametrize(
    ("entry", "is_missing"),
    [
        ("program: sh", False),
        ("program: absent", True),
        ("program: absent, sandbox: none", True),
        ("program: own, sandbox: none", False),
        ("program: own", True),
        ("program: BIN/own", True),
        ("program: own, sandbox: {path: [BIN]}", False),
        ("program: BIN/own, sandbox: {read_only: [BIN]}", False),
        ("program: linked, sandbox: {path: [BIN]}", True),
        ("program: ./local", False),
        ("program: local", True),
    ],
)
def test_check_warns_of_a_program_that_its_shell_cannot_find(
    tmp_path, monkeypatch, capsys, entry, is_missing
):
    for name in ("bin/own", "work/local"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch(0o755)
    (tmp_path / "hidden").touch(0o755)
    (tmp_path / "bin/linked").symlink_to("../hidden")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    entry = entry.replace("BIN", str(tmp_path / "bin"))
    profile = f"workspace: {tmp_path}/work\nsandbox: none\nshells:\n  mine: {{{entry}}}\n"
    home = write_home(tmp_path / "home", {"bots/ada.yaml": profile})
    assert run(["check", "--home", str(home)]) == 0
    assert ("ada.yaml:4: shells.mine.program: the program" in capsys.readouterr().out) == is_missing


def test_check_does_not_import_the_http_server():
    script = "import sys, wakeful.cli.check; print('aiohttp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
