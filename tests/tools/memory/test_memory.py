import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.workplaces import call, offered, workplace

from wakeful.core.errors import Refusal
from wakeful.tools.memory import notes
from wakeful.tools.memory import tools as memory


@pytest.fixture
def dm(tmp_path):
    return workplace(tmp_path)


def save(place, text, **more):
    return call(memory, place, "save_note", text=text, **more).outcome


def recall(place, limit_bytes=10_000):
    return memory.recall(place.home, "ada", place.conversation, limit_bytes)


def file(place, name="notes.md"):
    return memory.folder(place.home, "ada", place.conversation) / name


def test_a_note_is_a_markdown_file_that_is_recalled(dm):
    assert recall(dm) == ""
    save(dm, "Likes tea.", note="Preferences.md")
    save(dm, "Lives in Oslo.", note="preferences")
    path = dm.home.path / "memory/ada/conversations/dm/preferences.md"
    assert path.read_text() == "Likes tea.\nLives in Oslo.\n"
    assert "Likes tea." in recall(dm)
    assert "Oslo" in call(memory, dm, "read_notes", note="PREFERENCES")["text"]


def test_a_conversation_reads_its_own_notes_and_the_shared_ones_only(dm):
    chat = replace(dm, conversation="telegram:7")
    save(dm, "The salary is 10.", note="pay")
    call(memory, dm, "save_shared_note", text="The office is in Oslo.")
    assert "Oslo" in recall(chat) and "salary" not in recall(chat)
    for name in ("pay", "../dm/pay"):
        with pytest.raises(Refusal, match="no such note"):
            call(memory, chat, "read_notes", note=name)


def test_sharing_needs_approval_and_a_reviewer_only_reads(dm):
    defaults = {name: tool.default for name, tool in offered(memory, dm).items()}
    assert defaults == {"read_notes": "allow", "save_note": "allow", "save_shared_note": "ask"}
    assert list(offered(memory, replace(dm, role="reviewer"))) == ["read_notes"]


def test_every_conversation_has_a_folder_of_its_own(dm):
    names = ["dm", "DM", "a:b", "a-b", "a/b", "..", "", "\0", "shared", "é" * 999, "é" * 998]
    folders = {memory.folder(dm.home, "ada", name) for name in names}
    assert len({folder.name.lower() for folder in folders}) == len(names)
    assert {folder.parent.name for folder in folders} == {"conversations"}
    assert max(len(folder.name.encode()) for folder in folders) < 100


@pytest.mark.parametrize("name", ["../../shared/x", "/tmp/x", ".draft", "a\nb", "x" * 61])
def test_a_name_is_never_a_path(dm, name):
    with pytest.raises(Refusal, match="few words"):
        save(dm, "text", note=name)


def test_a_line_is_corrected_and_deleted(dm):
    save(dm, "- Likes tea.\n- Likes tea. A lot.")
    save(dm, "- Likes coffee.", replaces="Likes tea.")
    assert file(dm).read_text() == "- Likes coffee.\n- Likes tea. A lot.\n"
    with pytest.raises(Refusal, match="matches no whole line"):
        save(dm, "Likes milk.", replaces="Likes")
    assert save(dm, "", replaces="Likes").startswith("unchanged")
    assert save(dm, "", replaces="Likes coffee.\nLikes tea. A lot.") == "deleted"
    assert not file(dm).exists()


lines = st.lists(st.sampled_from(["a", "b", "- a", ""]), max_size=6).map("\n".join)


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(lines, lines.map(lambda text: text[:5]), lines.map(lambda text: text[:3]))
def test_an_edit_made_twice_is_made_once(tmp_path_factory, note, text, replaces):
    folder = tmp_path_factory.mktemp("notes")
    path = folder / "notes.md"
    path.write_text(note)
    seen = []
    for _ in range(2):
        try:
            notes.save(folder, "notes", text, replaces)
        except Refusal:
            assert path.read_text() == note if replaces.strip() else not text.strip()
        seen.append(path.exists() and path.read_text())
    assert seen[0] == seen[1]


@pytest.mark.parametrize(("note", "text"), [("a\na\nb\n", "b"), ("a\na\nb\nb\n", "")])
def test_an_edit_that_a_repeat_would_carry_further_is_refused(tmp_path, note, text):
    (tmp_path / "notes.md").write_text(note)
    with pytest.raises(Refusal, match="would match again"):
        notes.save(tmp_path, "notes", text, replaces="a\nb")
    assert (tmp_path / "notes.md").read_text() == note
    notes.save(tmp_path, "notes", "c", replaces=note)
    assert (tmp_path / "notes.md").read_text() == "c\n"


def test_two_writers_lose_nothing(dm):
    facts = [f"Fact {n}." for n in range(40)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda fact: save(dm, fact), facts))
    assert sorted(file(dm).read_text().splitlines()) == sorted(facts)


def test_a_write_that_fails_leaves_the_note_whole(dm, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    save(dm, "First.")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Refusal, match="No space left"):
        save(dm, "Second.")
    assert [path.read_text() for path in file(dm).parent.iterdir()] == ["First.\n"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_note_saved_on_windows_is_read_and_edited(dm, encoding):
    file(dm).parent.mkdir(parents=True)
    file(dm, "My Notes.md").write_bytes("Café\r\nold\r\n".encode(encoding))
    save(dm, "new", note="my notes", replaces="old")
    assert recall(dm).endswith("## Note: My Notes\nCafé\nnew")


def test_a_note_in_another_encoding_is_shown_but_never_overwritten(dm):
    file(dm).parent.mkdir(parents=True)
    file(dm).write_bytes(b"Caf\xe9 at nine")
    with pytest.raises(Refusal, match="save it as UTF-8"):
        save(dm, "More.")
    assert "at nine" in recall(dm)
    assert file(dm).read_bytes() == b"Caf\xe9 at nine"


def test_notes_are_bounded_in_size_and_number(dm, monkeypatch):
    monkeypatch.setattr(notes, "MAX_NOTES", 1)
    save(dm, "x" * 16_000)
    with pytest.raises(Refusal, match="16384 bytes"):
        save(dm, "y" * 1000)
    with pytest.raises(Refusal, match="add to one of them"):
        save(dm, "y", note="second")


def test_past_the_bound_recall_gives_an_index_that_fits(dm):
    for n in range(9):
        save(dm, "Début. " + "é" * 500, note=f"topic {n}")
    assert "- topic 8: Début." in recall(dm, 3000)
    assert recall(dm, 200).endswith("- topic 8")
    assert all(len(recall(dm, limit).encode()) <= limit for limit in range(0, 2000, 7))
