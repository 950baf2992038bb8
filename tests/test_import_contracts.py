"""The contract that forbids import circles finds each kind of them."""

import subprocess
import sys
from pathlib import Path

import pytest

CONFIG = """
[importlinter]
root_package = sample
contract_types =
    acyclic_modules: support.import_contracts.AcyclicModules
[importlinter:contract:circles]
name = No circles
type = acyclic_modules
"""
LINT = "from importlinter.cli import lint_imports_command as lint; lint()"


@pytest.mark.parametrize(
    ("last_module", "line"),
    [
        ("", None),
        ("from . import a", 1),
        ("def late():\n    from . import a", 2),
        ("from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from . import a", 3),
    ],
)
def test_a_circle_is_shown_with_its_lines_wherever_the_import_stands(tmp_path, last_module, line):
    (tmp_path / ".importlinter").write_text(CONFIG)
    (tmp_path / "sample").mkdir()
    modules = {"__init__": "", "a": "from . import b", "b": "from . import c", "c": last_module}
    for name, text in modules.items():
        (tmp_path / "sample" / f"{name}.py").write_text(text)
    done = subprocess.run(
        [sys.executable, "-c", LINT],
        cwd=tmp_path,
        env={"PYTHONPATH": str(Path(__file__).parent), "PYTHONUTF8": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == (1 if line else 0), done.stdout + done.stderr
    assert (f"sample.c -> sample.a (l.{line})" in done.stdout) == bool(line)
