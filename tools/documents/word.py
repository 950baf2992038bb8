"""A Word file's text, with its tables, headers and notes, as if all changes were accepted.

The XML is read directly, because python-docx leaves out tracked insertions, content controls,
text boxes and footnotes.
"""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from .limits import Unreadable

_BESIDE_THE_BODY = re.compile(r"word/(header|footer|footnotes|endnotes|comments)\d*\.xml")
# Deleted and moved text, formatting, and the second copy of a text box for older programs.
_UNREAD = {"del", "moveFrom", "pPr", "rPr", "Fallback"}
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def blocks(archive: ZipFile) -> Iterator[str]:
    names = sorted(archive.namelist())
    main = next(name for name in names if name.startswith("word/document"))
    text = _text(fromstring(archive.read(main)))
    for found in filter(None, map(_BESIDE_THE_BODY.fullmatch, names)):
        if beside := _text(fromstring(archive.read(found[0]))).strip():
            text += f"\n[{found[1].capitalize()}]\n{beside}\n"
    if not text.strip():
        raise Unreadable("it has no text, so it is empty or holds only pictures, such as a scan")
    yield text


def _text(element: Element) -> str:
    tag = element.tag.rpartition("}")[2]
    if tag == "t":
        return element.text or ""
    if tag in _UNREAD:
        return ""
    if tag in _CHARACTERS:
        return _CHARACTERS[tag]
    inner = "".join(map(_text, element))
    match tag:
        case "p":
            return f"{_marker(element)}{inner}\n"
        case "tc":
            # A merged cell is followed by empty ones, so that the columns stay in line.
            span = int(_value(element, "{*}tcPr/{*}gridSpan") or 1)
            return " " + " ".join(inner.replace("|", "\\|").split()) + " |" * span
        case "tr":
            return f"|{inner}\n"
    return inner


def _marker(paragraph: Element) -> str:
    style = _value(paragraph, "{*}pPr/{*}pStyle")
    if heading := re.fullmatch(r"Heading([1-6])", style):
        return "#" * int(heading[1]) + " "
    is_item = paragraph.find("{*}pPr/{*}numPr") is not None
    return "- " if is_item or style.startswith(("ListBullet", "ListNumber")) else ""


def _value(element: Element, path: str) -> str:
    found = element.find(path)
    return "" if found is None else next(iter(found.attrib.values()), "")
