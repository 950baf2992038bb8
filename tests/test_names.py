"""A class's name leads to one class."""

import ast
import tomllib
from collections import defaultdict
from pathlib import Path

TOP = Path(__file__).parent.parent


def test_no_two_classes_share_a_name():
    project = tomllib.loads((TOP / "pyproject.toml").read_text())
    homes = defaultdict(list)
    for package in project["tool"]["setuptools"]["packages"]:
        for file in TOP.joinpath(*package.split(".")[1:]).glob("*.py"):
            for node in ast.walk(ast.parse(file.read_text())):
                if isinstance(node, ast.ClassDef):
                    homes[node.name].append(str(file.relative_to(TOP)))
    assert homes["OrchestratorActor"] == ["actors/orchestrator.py"]
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}
