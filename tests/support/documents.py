"""PDF, Word and spreadsheet files, made in memory."""

import io
import zipfile

import docx
import openpyxl

# The trailer of a PDF whose password is not the empty one.
LOCKED = b"/ID [<00><00>] /Encrypt <</Filter/Standard /V 1 /R 2 /P -4 /O <%s> /U <%s>>>" % (
    b"ab" * 32,
    b"cd" * 32,
)


def pdf(*pages, trailer=b""):
    """Each page is a list of lines."""
    font = b"<</Font <</F <</Type/Font /Subtype/Type1 /BaseFont/Helvetica>>>>>>"
    kids = b" ".join(b"%d 0 R" % (3 + 2 * n) for n in range(len(pages)))
    objects = [
        b"<</Type/Catalog /Pages 2 0 R>>",
        b"<</Type/Pages /Count %d /Kids [%s]>>" % (len(pages), kids),
    ]
    for lines in pages:
        shown = b"".join(b"(%s) ' " % line.encode() for line in lines)
        stream = b"BT /F 10 Tf 12 TL 50 780 Td %s ET" % shown
        objects += [
            b"<</Type/Page /Parent 2 0 R /MediaBox [0 0 595 842] /Resources %s /Contents %d 0 R>>"
            % (font, len(objects) + 2),
            b"<</Length %d>>\nstream\n%s\nendstream" % (len(stream), stream),
        ]
    data, table = bytearray(b"%PDF-1.4\n"), b"0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    size = len(objects) + 1
    end = b"xref\n0 %d\n%strailer\n<</Size %d /Root 1 0 R %s>>\n" % (size, table, size, trailer)
    return bytes(data + end + b"startxref\n%d\n%%%%EOF\n" % len(data))


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def word(*paragraphs):
    document = docx.Document()
    for text in paragraphs:
        document.add_paragraph(text)
    return saved(document)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book)


def edited(data, old, new):
    """An office file with some of its XML replaced."""
    source, file = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
    assert any(old in source.read(name) for name in source.namelist())
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return file.getvalue()
