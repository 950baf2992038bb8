import re
import sys
from pathlib import Path

import pytest
from support.workplaces import call, offered, workplace

from wakeful.tools import plugins

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text().partition("## Add a tool")[2]
EXAMPLE = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture
def install(tmp_path, monkeypatch):
    site = tmp_path / "site"

    def install(module, code):
        info = site / f"{module}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[wakeful.tools]\n{module} = {module}:tools\n")
        (site / f"{module}.py").write_text(code)
        monkeypatch.syspath_prepend(site)

    plugins._installed.cache_clear()
    yield install
    plugins._installed.cache_clear()
    for path in site.glob("*.py"):
        sys.modules.pop(path.stem, None)


def test_the_documented_example_adds_a_tool(tmp_path, install):
    install("word_count", EXAMPLE)
    place = workplace(tmp_path)
    assert call(plugins, place, "count_words", text="one two three") == {"words": 3}
    assert offered(plugins, place)["count_words"].default == "ask"
    assert plugins.problems(place.home) == []


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import missing_library", "missing_library"),
        ("raise SystemExit('no licence')", "no licence"),
        ("def tools(home, bot): raise KeyError('oops')", "oops"),
        ("def tools(home, bot): return ['x']", "not an OutsideTool"),
        (EXAMPLE, "count_words already"),
        (EXAMPLE.replace('"count_words"', '"a b"'), "letters, digits"),
        (EXAMPLE.replace('"count_words"', '"b"').replace("=Count", "=int"), "must be a Struct"),
    ],
    ids=range(7),
)
def test_a_broken_plug_in_is_named_and_stops_no_other(tmp_path, install, caplog, code, cause):
    install("word_count", EXAMPLE)
    install("wrong", code)
    place = workplace(tmp_path)
    assert list(offered(plugins, place)) == ["count_words"]
    [problem] = plugins.problems(place.home)
    assert "wrong:tools" in problem and cause in problem
    assert problem in caplog.text
