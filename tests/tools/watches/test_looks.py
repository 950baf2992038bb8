"""Feeds, differences and folders as they really are."""

import os

import pytest
from support.workplaces import workplace

from wakeful.core.errors import Refusal
from wakeful.core.watches.looks import Unchanged
from wakeful.tools.watches import feed_script, folders
from wakeful.tools.watches.differences import difference

ITEM = "<item><title>Café</title><link>https://example.org/1</link>{}</item>"
ATOM = (
    '<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>urn:1</id><title>Café</title>'
    '<content type="html">&lt;p&gt;Milk &amp;amp; sugar&lt;/p&gt;</content></entry></feed>'
)
RDF = (
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
    f' xmlns="http://purl.org/rss/1.0/"><channel/>{ITEM.format("")}</rdf:RDF>'
)


def rss(*items, head=""):
    return f'{head}<rss version="2.0"><channel><title>News</title>{"".join(items)}</channel></rss>'


def read(data, content_type="application/xml"):
    return feed_script.read(data.encode() if isinstance(data, str) else data, content_type)


def declared(name):
    return rss(ITEM.format(""), head=f'<?xml version="1.0" encoding="{name}"?>')


@pytest.mark.parametrize(
    ("data", "content_type"),
    [
        (ATOM, "application/atom+xml"),
        (RDF, "text/xml"),
        (declared("iso-8859-1").encode("latin-1"), "text/xml"),
        (declared("utf-8").encode("cp1252"), "application/rss+xml"),
        (declared("utf-16").encode("utf-16"), "text/plain"),
        (declared("utf-8").encode("utf-8-sig"), "text/html"),
        (rss(ITEM.format("")).encode("latin-1"), "text/xml; charset=iso-8859-1"),
        ("\n\n" + declared("utf-8"), "text/xml"),
        (rss(ITEM.format("<description>R&D&nbsp;news</description>")), "text/xml"),
    ],
)
def test_feeds_are_read_as_they_are_served(data, content_type):
    ((_, text),) = read(data, content_type)["entries"]
    assert text.splitlines()[0] == "Café"


def test_markup_in_an_entry_becomes_text():
    assert read(ATOM)["entries"] == [("urn:1", "Café\nMilk & sugar")]


def test_an_entry_with_no_id_is_known_by_what_lasts():
    dated = [ITEM.format(f"<pubDate>{n} May 2030</pubDate>") for n in (1, 2)]
    others = [ITEM.format("").replace("Café", "Tea"), "<item><description>1</description></item>"]
    keys = [key for key, _ in read(rss(*dated, *others, others[1].replace("1", "2")))["entries"]]
    assert keys[0] == keys[1] and len(set(keys)) == 4


@pytest.mark.parametrize(
    ("data", "error"),
    [
        ("<html><body>Sign in</body></html>", "not an RSS or Atom feed"),
        ("", "not an RSS or Atom feed"),
        (__file__, "not an RSS or Atom feed"),
        (rss(ITEM.format(""), ITEM.format(""))[:-50], "damaged"),
        (rss("<item/>" * 5001), "over 5,000 entries"),
    ],
    ids=range(5),
)
def test_what_is_no_whole_feed_gets_a_clear_error(data, error):
    assert error in read(data)["error"]


def test_a_difference_shows_the_change_wherever_it_lies():
    assert difference("a\nb\nc\nd\ne\nf", "a\nb\nc\nd\nE\nf") == " c\n d\n-e\n+E\n f"
    line = ", ".join(f'"key{n}": {n}' for n in range(20_000))
    assert '+ "key19000": 7,' in difference(line, line.replace(": 19000", ": 7"))
    many = difference("\n".join(map(str, range(50_000))), "\n".join(map(str, range(1, 90_000, 2))))
    assert many.startswith("+50001\n") and many.endswith("are left out]")
    assert difference(None, "now").endswith("erased. It now says:\nnow")


class Folder:
    def __init__(self, tmp_path):
        self.home = workplace(tmp_path).home
        profile = self.home.profiles["ada"]
        self.home.profiles["ada"] = type(profile)(workspace=str(tmp_path / "work"))
        self.path, self.text, self.digest = tmp_path / "work/in", None, ""

    def look(self):
        found = folders.look(self.home, "ada", "in", self.text, self.digest)
        if isinstance(found, Unchanged) or found.digest == self.digest:
            return None
        self.text, self.digest = found.text, found.digest
        return found.difference


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "QUIET_SECONDS", 0)
    made = Folder(tmp_path)
    made.look()
    return made


def test_files_that_come_change_and_go_are_named(folder):
    (folder.path / "sub").mkdir()
    for name in "sub/a.pdf", "b\n.txt", ".DS_Store", "c.pdf.crdownload", "~$d.docx", "gone":
        (folder.path / name).write_text("x")
    assert folder.look().count("added: ") == 3
    (folder.path / "sub/a.pdf").write_text("xy")
    (folder.path / "gone").unlink()
    assert (folder.look(), folder.look()) == ("changed: sub/a.pdf (2 bytes)\nremoved: gone", None)


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="only Linux shows open files")
def test_a_file_that_is_still_being_written_is_not_yet_a_change(folder, monkeypatch):
    with (folder.path / "scan.pdf").open("wb", buffering=0) as file:
        file.write(b"half")
        assert folder.look() is None
    with monkeypatch.context() as patch:
        patch.setattr(folders, "QUIET_SECONDS", 300)
        assert folder.look() is None
    assert folder.look() == "added: scan.pdf (4 bytes)"


def test_no_link_is_followed_and_a_missing_or_huge_folder_is_a_failure(folder, monkeypatch):
    (folder.path / "link").symlink_to(folder.home.path)
    assert "token" not in folder.look()
    monkeypatch.setattr(folders, "MAX_NAMES", 0)
    with pytest.raises(Refusal, match="watch a smaller one"):
        folder.look()
    folder.path.rename(folder.path.with_name("away"))
    with pytest.raises(Refusal, match="cannot be listed"):
        folder.look()
    folder.path.symlink_to(folder.home.path)
    with pytest.raises(Refusal, match="leads out"):
        folder.look()
