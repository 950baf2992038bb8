import struct
from datetime import datetime

import docx
import pytest
import uvloop
from support.documents import LOCKED, edited, pdf, saved, word, workbook
from support.workplaces import call, workplace

from wakeful.core.errors import Refusal
from wakeful.tools.documents import reading
from wakeful.tools.files import tools as files


def text_of(data):
    return uvloop.run(reading.text_of(data, "it"))


def test_a_pdf_comes_page_by_page_and_names_a_page_with_no_text():
    text = text_of(pdf(["Total 12.50", "Due soon"], []))
    assert text == "[Page 1]\nTotal 12.50\nDue soon\n[Page 2: a scan, or blank]\n"


def test_a_word_file_keeps_its_tables_in_place_and_its_tracked_insertions():
    document = docx.Document()
    document.add_heading("Costs")
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "a|b"
    table.cell(0, 2).text, table.cell(1, 2).text = "Sum", "7"
    document.add_paragraph("CHANGED")
    document.sections[0].footer.paragraphs[0].text = "Draft"
    changes = b"<w:del><w:r><w:delText>old</w:delText></w:r></w:del>"
    changes += b"<w:ins><w:r><w:t>new</w:t></w:r></w:ins>"
    data = edited(saved(document), b"<w:r><w:t>CHANGED</w:t></w:r>", changes)
    assert text_of(data) == "# Costs\n| a\\|b | | Sum |\n|  |  | 7 |\nnew\n\n[Footer]\nDraft\n"


ROWS = [[], ["a,b", datetime(2027, 1, 2), datetime(2027, 1, 2, 9, 30), 0.1 + 0.2, 3, True, "007"]]
SHOWN = '[Sheet: One]\n\n"a,b",2027-01-02,2027-01-02 09:30:00,0.3,3,TRUE,007\n[Sheet: Two]\n'


@pytest.mark.parametrize(
    ("cell", "value", "shown"),
    [
        (5, None, "5"),
        ("#DIV/0!", None, "#DIV/0!"),
        ("=1+2", None, "=1+2 [not calculated]"),
        ("=1+2", b"0", "=1+2 [not calculated]"),
        ("=1+2", b"3", "3"),
    ],
)
def test_a_workbook_shows_dates_errors_and_formulas_with_no_value(cell, value, shown):
    data = workbook(One=ROWS, Two=[[cell]])
    if value:
        data = edited(data, b"</f><v></v>", b"</f><v>%s</v>" % value)
    assert text_of(data) == f"{SHOWN}{shown}\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_csv_file_is_read_as_a_spreadsheet_saves_it(encoding):
    text = text_of("Café;12,50 €\r\nTea;3\r".encode(encoding))
    assert text.endswith("Café;12,50 €\nTea;3\n")
    assert ("read as windows-1252" in text) == (encoding == "cp1252")


def test_a_stray_nul_does_not_cost_the_file():
    assert text_of(b"a\0,b\n") == "a,b\n"


def claiming_a_gigabyte(data):
    at = data.index(b"PK\x01\x02") + 24
    return data[:at] + struct.pack("<I", 1 << 30) + data[at + 4 :]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: pdf([], []), "probably a scan"),
        (lambda: pdf(["secret"], trailer=LOCKED), "encrypted"),
        (lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage\0".encode("utf-16-le"), "encrypted"),
        (lambda: b"\xd0\xcf\x11\xe0" + "WordDocument\0".encode("utf-16-le"), "save it as .docx"),
        (lambda: pdf(["cut"])[:90], "damaged"),
        (lambda: workbook(One=ROWS)[:-200], "damaged"),
        (lambda: claiming_a_gigabyte(workbook(One=ROWS)), "unpacks to over"),
        (lambda: b"\x89PNG\0\0", "not a PDF"),
        (lambda: bytes(reading.MAX_DOCUMENT_BYTES + 1), "over 32 MiB"),
    ],
)
def test_what_gives_no_text_says_why(make, cause):
    with pytest.raises(Refusal, match=cause):
        text_of(make())


@pytest.mark.parametrize(("last", "cause"), [(b"CV900000", "memory"), (b"XFD1048576", "limit")])
def test_a_small_sheet_that_spans_too_many_cells_meets_a_bound(last, cause):
    data = edited(workbook(One=[[1], [2]]), b'r="A2"', b'r="%s"' % last)
    with pytest.raises(Refusal, match=cause):
        text_of(data)


def test_a_conversion_is_given_up_on(monkeypatch):
    monkeypatch.setattr(reading, "TIMEOUT_SECONDS", 0.001)
    with pytest.raises(Refusal, match="took over"):
        text_of(pdf(["slow"]))


def test_a_document_in_the_workspace_is_paged_and_converted_once(tmp_path, monkeypatch):
    place = workplace(tmp_path, role="coder")
    (place.workspace / "no-suffix").write_bytes(word("one", "two"))
    first = call(files, place, "read_file", path="no-suffix", max_lines=1)
    monkeypatch.delattr(reading, "converted")
    second = call(files, place, "read_file", path="no-suffix", line=first.next_line)
    assert (first.text, second.text) == ("one\n", "two\n")
