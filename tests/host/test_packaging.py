import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path
from shutil import copytree, ignore_patterns

ROOT = Path(__file__).parents[2]
NOT_SHIPPED = ("bench", "build", "dist", "docs", "examples", "tests")


def source_files():
    tops = [it for it in ROOT.iterdir() if (it / "__init__.py").exists()]
    found = [file for top in tops if top.name not in NOT_SHIPPED for file in top.rglob("*")]
    found += [*ROOT.glob("*.py"), ROOT / "py.typed"]
    return {it.relative_to(ROOT) for it in found if it.is_file() and it.suffix != ".pyc"}


def test_every_package_is_listed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {it.parent for it in source_files() if it.suffix == ".py"}
    assert set(listed) == {".".join(("wakeful", *it.parts)) for it in folders}


def test_a_wheel_has_every_source_file_and_nothing_else(tmp_path):
    copy = copytree(ROOT, tmp_path / "copy", ignore=ignore_patterns(".*", "build", "*.egg-info"))
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path]
    subprocess.run(command, cwd=copy, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert names == {f"wakeful/{it}" for it in source_files()}
