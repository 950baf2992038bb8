"""A mail's text and files. Whatever cannot be read is named in the text, and costs no more."""

import asyncio
import mimetypes
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32
from itertools import count
from typing import NamedTuple

from ....core.channels.settings import MAX_FILE_BYTES
from ....core.errors import Refusal
from ....core.sources.files import MAX_FILES, File
from ....tools.documents.charsets import decoded
from ....tools.documents.reading import converted
from .headers import RawHeaders, words

# This holds the most files that a message may bring, in base64.
MAX_MAIL_BYTES = 30 << 20
# Of a larger mail, only this much is fetched, for its text.
START_BYTES = 256 << 10
MAX_PARTS = 200
MAX_TEXT_CHARACTERS = 200_000

_HTML_CONVERTER = "wakeful.tools.web.text_script"
_SIGNATURES = "application/pgp-signature", "application/pkcs7-signature"


class MailBody(NamedTuple):
    text: str = ""
    files: tuple[File, ...] = ()
    # What was left out, and why.
    notes: tuple[str, ...] = ()
    is_unreadable: bool = False
    has_attached_mail: bool = False


async def read_body(raw: bytes, size_bytes: int) -> MailBody:
    if not raw:
        return _unreadable("the server could not give it")
    try:
        texts, files, is_broken = await asyncio.to_thread(_parse, raw)
    except Exception:
        # The parser raises many kinds of error on broken mail, and the next mail must not wait.
        return _unreadable(f"it is malformed, or has over {MAX_PARTS} parts")
    notes = []
    has_attached_mail = any(_is_mail(file) for file in files)
    if size_bytes > MAX_MAIL_BYTES:
        files = []
        limit = f"{size_bytes / (1 << 20):.1f} MiB is over the limit of {MAX_MAIL_BYTES >> 20} MiB"
        notes.append(f"Only the start of this mail was read, without its files: {limit}")
    elif is_broken:
        notes.append("This mail is malformed, so some of it may be missing")
    try:
        text = await _joined(texts)
    except Refusal as refusal:
        text = ""
        notes.append(str(refusal))
    if len(text) > MAX_TEXT_CHARACTERS:
        notes.append(f"The text was cut at {MAX_TEXT_CHARACTERS:,} characters")
    return MailBody(
        text=text[:MAX_TEXT_CHARACTERS].strip(),
        files=_fitting(files, notes),
        notes=tuple(notes),
        is_unreadable=bool(notes and not text and not files),
        has_attached_mail=has_attached_mail,
    )


def _unreadable(why: str) -> MailBody:
    return MailBody(notes=(f"This mail could not be read: {why}",), is_unreadable=True)


def _is_mail(file: File) -> bool:
    return file.media_type.startswith("message/") or file.name.lower().endswith((".eml", ".msg"))


async def _joined(texts: list[tuple[str, str]]) -> str:
    """All of the HTML takes one run of the converter, which is a process with limits."""
    plain = [text for kind, text in texts if kind == "text/plain"]
    if html := "".join(text for kind, text in texts if kind == "text/html"):
        arguments = ["html", "utf-8", ""]
        plain.append(await converted(_HTML_CONVERTER, arguments, html.encode(), "Its HTML"))
    return "\n".join(plain).replace("\r\n", "\n")


def _fitting(files: list[File], notes: list[str]) -> tuple[File, ...]:
    kept, room_bytes = list[File](), MAX_FILE_BYTES
    for file in files:
        if len(kept) < MAX_FILES and len(file.data) <= room_bytes:
            kept.append(file)
            room_bytes -= len(file.data)
        else:
            limit = f"a message may bring at most {MAX_FILES} files and {MAX_FILE_BYTES >> 20} MiB"
            notes.append(f"The file {file.name} was not taken in: {limit}")
    return tuple(kept)


def _parse(raw: bytes) -> tuple[list[tuple[str, str]], list[File], bool]:
    parts = count()

    def counted(policy: RawHeaders) -> Message:
        if next(parts) > MAX_PARTS:
            raise ValueError("too many parts")
        return Message(policy)

    mail = BytesParser(counted, policy=RawHeaders()).parsebytes(raw)  # type: ignore[arg-type]
    texts: list[tuple[str, str]] = []
    files: list[File] = []
    _collect(mail, texts, files)
    return texts, files, any(part.defects for part in mail.walk())


def _collect(part: Message, texts: list[tuple[str, str]], files: list[File]) -> None:
    kind, name = part.get_content_type(), words(part.get_filename() or "")
    children = (
        [it for it in part.get_payload() if isinstance(it, Message)] if part.is_multipart() else []
    )
    if part.get_content_maintype() == "message":
        data = b"".join(it.as_bytes(policy=Compat32(max_line_length=None)) for it in children)
        files.append(File(name or "mail.eml", kind, data))
    elif kind == "multipart/alternative" and children:
        forms: list[list[tuple[str, str]]] = []
        for child in children:
            forms.append([])
            _collect(child, forms[-1], files)
        # Plain text is put first, but some programs leave it empty.
        texts += next((it for it in forms if any(text.strip() for _, text in it)), [])
    elif children:
        for child in children:
            _collect(child, texts, files)
    elif kind not in _SIGNATURES:
        payload = part.get_payload(decode=True)
        data = payload if isinstance(payload, bytes) else b""
        is_attached = name or part.get_content_disposition() == "attachment"
        # A multipart with no parts has lost its boundary, and what it holds is still worth reading.
        if not is_attached and kind.startswith(("text/plain", "text/html", "multipart/")):
            shown_as = kind if kind == "text/html" else "text/plain"
            texts.append((shown_as, decoded(data, part.get_content_charset())))
        else:
            name = name or f"file{mimetypes.guess_extension(kind) or ''}"
            files.append(File(name, words(kind), data))
