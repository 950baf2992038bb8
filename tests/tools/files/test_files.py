import asyncio
import os

import msgspec
import pytest
import uvloop
from support.workplaces import call, offered, start, workplace

from wakeful.core.errors import Refusal
from wakeful.tools.files import tools as files
from wakeful.tools.files.workspace import MAX_FILE_BYTES

CALLS = {
    "read_file": {},
    "search_files": {"pattern": "."},
    "write_file": {"content": "changed"},
    "edit_file": {"old_text": "token", "new_text": "changed"},
}


@pytest.fixture
def place(tmp_path):
    return workplace(tmp_path, role="coder")


def refusal(place, name, **arguments):
    with pytest.raises(Refusal) as refused:
        call(files, place, name, **arguments)
    return refused.value


@pytest.mark.parametrize(
    ("role", "named", "expected"),
    [
        ("coder", {}, set(CALLS)),
        ("reviewer", {"write_file": "allow"}, {"read_file", "search_files"}),
        ("worker", {}, set()),
        ("worker", {"edit_file": "ask"}, {"edit_file"}),
        ("orchestrator", {"read_file": "allow"}, set()),
    ],
)
def test_each_role_is_offered_its_own_file_tools(tmp_path, role, named, expected):
    assert set(offered(files, workplace(tmp_path, role=role, tools=named))) == expected


def test_only_reading_is_safe_to_repeat(place):
    safe = {name for name, tool in offered(files, place).items() if tool.safe_to_repeat}
    assert safe == {"read_file", "search_files"}


def test_a_written_file_gets_its_folders_and_reads_back(place):
    assert call(files, place, "write_file", path="a/b/é.txt", content="é\n").size_bytes == 3
    assert call(files, place, "read_file", path=f"{place.workspace}/a/b/é.txt") == files.FilePage(
        "é\n"
    )
    assert os.listdir(place.workspace / "a/b") == ["é.txt"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_pages_fit_a_result_and_add_up_to_the_file(tmp_path, newline):
    place = workplace(tmp_path, role="coder", limits={"tool_output_bytes": 1024})
    text = "short\n" * 400 + 'é"\x01😀' * 900 + "\n" + "\n" * 900 + "x" * 766 + "\nend"
    (place.workspace / "f").write_text(text, "utf-8-sig", newline=newline)
    seen, page = "", files.FilePage("", 1)
    while page.next_line:
        at = {"line": page.next_line, "column": page.next_column or 1}
        page = call(files, place, "read_file", path="f", **at)
        assert len(msgspec.json.encode(page)) <= 1024
        seen += page.text
    assert seen == text


def test_a_range_of_lines_can_be_read_and_one_past_the_end_says_where_it_is(place):
    (place.workspace / "f").write_text("1\n2\n3\n4\n")
    assert call(files, place, "read_file", path="f", line=2, max_lines=2) == files.FilePage(
        "2\n3\n", 4
    )
    assert "ends at line 4" in str(refusal(place, "read_file", path="f", line=9))


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\nb\nc\n", "b\n", "x\ny\n", b"a\nx\ny\nc\n"),
        (b"\xef\xbb\xbfa\r\nb\r\nc", "a\nb", "x\ny", b"\xef\xbb\xbfx\r\ny\r\nc"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n", "\r\nb", "", b"a\r\n"),
        (b"a\r\nb\nc\r\nd\n", "b\nc", "x", b"a\r\nx\r\nd\n"),
        (b"caf\xe9 = 1", "1", "2\n", b"caf\xe9 = 2\n"),
    ],
)
def test_an_edit_keeps_line_endings_bom_mode_and_every_other_byte(place, before, old, new, after):
    file = place.workspace / "f"
    file.write_bytes(before)
    file.chmod(0o751)
    call(files, place, "edit_file", path="f", old_text=old, new_text=new)
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (after, 0o751)


@pytest.mark.parametrize(("old", "code"), [("b", "not_found"), ("aa", "conflict")])
def test_an_edit_needs_exactly_one_match(place, old, code):
    (place.workspace / "f").write_text("aaa")
    assert refusal(place, "edit_file", path="f", old_text=old, new_text="x").code == code
    assert (place.workspace / "f").read_text() == "aaa"


def test_edits_at_the_same_time_are_all_kept(place):
    (place.workspace / "f").write_text("".join(f"<{n}>" for n in range(20)))

    async def edit_all():
        edits = ({"old_text": f"<{n}>", "new_text": "."} for n in range(20))
        await asyncio.gather(*(start(files, place, "edit_file", path="f", **e) for e in edits))

    uvloop.run(edit_all())
    assert (place.workspace / "f").read_text() == "." * 20


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(place, monkeypatch):
    def full(fd):
        raise OSError(28, "No space left on device")

    (place.workspace / "f").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    assert "No space" in str(refusal(place, "write_file", path="f", content="new"))
    assert [(p.name, p.read_text()) for p in place.workspace.iterdir()] == [("f", "old")]


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("path", ["../home/token", "{home}/token", "file", "folder/token"])
def test_no_path_or_symlink_leads_out_of_the_workspace(place, name, path):
    (place.workspace / "file").symlink_to(place.home.path / "token")
    (place.workspace / "folder").symlink_to("../home")
    path = path.format(home=place.home.path)
    assert refusal(place, name, path=path, **CALLS[name]).code == "forbidden"
    assert (place.home.path / "token").read_text() == "the-host-token"


def test_a_symlink_that_stays_inside_is_followed_and_kept(place):
    (place.workspace / "real").write_text("old")
    (place.workspace / "link").symlink_to("real")
    call(files, place, "edit_file", path="link", old_text="old", new_text="new")
    assert (place.workspace / "real").read_text() == "new"
    assert (place.workspace / "link").is_symlink()


def test_a_folder_swapped_for_a_symlink_after_the_check_leads_nowhere(place, monkeypatch):
    check = files.WorkspacePath.__init__
    folder = place.workspace / "folder"

    def check_then_swap(self, *arguments):
        folder.unlink(missing_ok=True)
        check(self, *arguments)
        folder.symlink_to(place.home.path)

    monkeypatch.setattr(files.WorkspacePath, "__init__", check_then_swap)
    for name, arguments in CALLS.items():
        assert refusal(place, name, path="folder/token", **arguments).code == "invalid"
    assert (place.home.path / "token").read_text() == "the-host-token"


def test_the_home_is_out_of_reach_in_a_workspace_that_contains_it(tmp_path):
    place = workplace(tmp_path, role="coder", home="work/deep/home")
    for name, arguments in CALLS.items():
        assert refusal(place, name, path="deep/home/token", **arguments).code == "forbidden"
    for path in (".", "deep"):
        assert call(files, place, "search_files", path=path).matches == ""


def test_a_clone_in_the_home_is_a_workspace_but_the_home_is_not(tmp_path):
    clone = workplace(tmp_path, role="coder", workspace="home/clones/1")
    assert call(files, clone, "write_file", path="f", content="x").path == "f"
    home = workplace(tmp_path, role="coder", workspace="home")
    assert refusal(home, "read_file", path="token").code == "forbidden"


@pytest.mark.parametrize("path", [".git/config", "a/.GIT/x", "a/.git", "link/x", "hooks/x", "ro/x"])
def test_nothing_is_written_where_git_finds_programs_or_the_profile_forbids(tmp_path, path):
    place = workplace(tmp_path, role="coder", sandbox={"read_only": [f"{tmp_path}/work/ro"]})
    (place.workspace / ".git").mkdir()
    (place.workspace / ".git/config").write_text("[core]\n\thooksPath = hooks\n")
    (place.workspace / "link").symlink_to(".git")
    assert refusal(place, "write_file", path=path, content="x").code == "forbidden"


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("path", ["fifo", "loop", "a\0b", "x" * 300])
def test_what_is_not_a_file_is_refused_at_once(place, name, path):
    os.mkfifo(place.workspace / "fifo")
    (place.workspace / "loop").symlink_to("loop")
    assert refusal(place, name, path=path, **CALLS[name]).code == "invalid"


def test_a_missing_binary_or_huge_file_or_a_folder_is_explained(place):
    (place.workspace / "binary").write_bytes(b"\0\1")
    with open(place.workspace / "huge", "wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    for path, why in {"no": "not exist", "binary": "text", "huge": "32 MiB", ".": "folder"}.items():
        assert why in str(refusal(place, "read_file", path=path))


def test_a_search_gives_lines_or_lists_files_and_skips_what_is_not_source(place):
    for name in ("a.py", "src/b.py", "src/c.txt", ".git/d.py", "node_modules/e.py"):
        (place.workspace / name).parent.mkdir(exist_ok=True)
        (place.workspace / name).write_bytes(b"\xef\xbb\xbfone\r\nToken\r\n")
    (place.workspace / "binary.py").write_bytes(b"\0\nToken")
    (place.workspace / "out").symlink_to(place.home.path)
    (place.workspace / "out.py").symlink_to(place.home.path / "token")
    os.mkfifo(place.workspace / "fifo.py")

    def found(**arguments):
        return call(files, place, "search_files", **arguments).matches.splitlines()

    assert found(pattern="token$", ignore_case=True, glob="**/*.py") == [
        "a.py:2:Token",
        "src/b.py:2:Token",
    ]
    assert found(pattern="^one", path="src/c.txt") == ["src/c.txt:1:one"]
    assert found(glob="src/*.py") == ["src/b.py"]
    assert found() == ["a.py", "binary.py", "src/b.py", "src/c.txt"]
    assert "not a valid regular" in str(refusal(place, "search_files", pattern="("))


def test_a_search_with_too_many_matches_says_so(place):
    (place.workspace / "f").write_text("match\n" * 100_000)
    found = call(files, place, "search_files", pattern="match")
    assert found.incomplete and len(msgspec.json.encode(found)) <= 32 << 10


def test_a_pathological_pattern_is_stopped_and_keeps_what_it_found(tmp_path):
    place = workplace(tmp_path, role="coder", limits={"tool_seconds": 1.5})
    (place.workspace / "f").write_text("aa\n" + "a" * 80 + "!\n")
    found = call(files, place, "search_files", pattern="^(a+)+$")
    assert found.matches == "f:1:aa\n" and "stopped after" in found.incomplete
