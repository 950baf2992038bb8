"""A program that prints the text of the file on its input. The content decides the format."""

import io
import sys
import zipfile
from collections.abc import Iterable

from .limits import MAX_TEXT_CHARACTERS, UNREADABLE, Unreadable, limit_this_process

MAX_UNPACKED_BYTES = 256 << 20
_FORMATS = "PDF, Word (.docx), spreadsheet (.xlsx, .xls, .ods) or text file"


def _parts(data: bytes) -> Iterable[str]:
    # Each library takes a while to load, so only the one that is needed is imported.
    if data.startswith(b"PK\x03\x04"):
        return _from_zip(data)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return _from_compound_file(data)
    if b"%PDF-" in data[:1024]:
        from .pdf import pages

        return pages(data)
    return _from_text(data)


def _from_zip(data: bytes) -> Iterable[str]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = archive.namelist()
    if sum(it.file_size for it in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise Unreadable(f"it unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB")
    if any(name.startswith("word/document") for name in names):
        from .word import blocks

        return blocks(archive)
    is_ods = "mimetype" in names and b"spreadsheet" in archive.read("mimetype")
    if is_ods and b"encryption-data" in archive.read("META-INF/manifest.xml"):
        raise Unreadable("it is encrypted; save a copy with no password")
    if is_ods or any(name.startswith("xl/workbook") for name in names):
        from .spreadsheets import lines

        return lines(data, archive)
    raise Unreadable(f"it is not a {_FORMATS}")


def _from_compound_file(data: bytes) -> Iterable[str]:
    """The container of Office 97 files, which also wraps a newer file that has a password."""

    def has_stream(name: str) -> bool:
        return f"{name}\0".encode("utf-16-le") in data

    if has_stream("EncryptedPackage"):
        raise Unreadable("it is encrypted; save a copy with no password")
    if has_stream("WordDocument"):
        raise Unreadable("it is in Word's old .doc format; save it as .docx or PDF")
    from .spreadsheets import lines

    return lines(data, None)


def _from_text(data: bytes) -> Iterable[str]:
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text, encoding = decoded.unicode_markup, decoded.original_encoding or ""
    is_unicode = encoding.startswith("utf")
    if text is None or ("\0" in text and not is_unicode):
        raise Unreadable(f"it is not a {_FORMATS}")
    if not is_unicode:
        yield f"[Not UTF-8; read as {encoding}. If letters look wrong, ask for it in UTF-8.]\n"
    yield text.replace("\0", "")  # some exports pad their fields with it


def main() -> int:
    limit_this_process()
    room = MAX_TEXT_CHARACTERS
    try:
        for part in _parts(sys.stdin.buffer.read()):
            sys.stdout.buffer.write(part[:room].encode(errors="replace"))
            room -= len(part)
            if room < 0:
                note = f"\n[Cut: only the first {MAX_TEXT_CHARACTERS:,} characters are read.]\n"
                sys.stdout.buffer.write(note.encode())
                break
    except Unreadable as error:
        print(error, file=sys.stderr)
        return UNREADABLE
    return 0


if __name__ == "__main__":
    sys.exit(main())
