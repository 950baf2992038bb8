"""What a mail's header claims: who wrote it, to whom, in which thread, and whether a person did."""

import hashlib
import re
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32
from email.utils import getaddresses, mktime_tz, parsedate_tz
from functools import cached_property
from typing import Literal

from ....tools.documents.charsets import decoded
from .imap import MAX_HEADER_BYTES

# The standard library takes quadratic time over some long values.
MAX_VALUE_CHARACTERS = 8000
MAX_LINE_CHARACTERS = 300
MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,250}>")

_SINGLE = "from", "to", "cc", "subject"
_ROBOT = re.compile(r"(do[-_.]?not|no)[-_.]?reply\b")

Kind = Literal["personal", "bounce", "list", "automatic"]


class RawHeaders(Compat32):
    """Gives each header as it came, unfolded, for the parsers of today raise on many a real one."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        raw = value[:MAX_VALUE_CHARACTERS].encode(errors="surrogateescape")
        return raw.decode(errors="replace").replace("\r", "").replace("\n", "").strip()


def digest(*parts: str | bytes) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else part.encode()
        hashed.update(hashlib.sha256(data).digest())
    return hashed.hexdigest()[:32]


def one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", " ", text).split())[
        :MAX_LINE_CHARACTERS
    ]


def words(value: str) -> str:
    """A header's text as one line, with RFC 2047's encoded words decoded."""
    try:
        parts = decode_header(value) if value.isascii() else [(value, None)]
    except HeaderParseError:
        parts = [(value, None)]
    return one_line("".join(it if isinstance(it, str) else decoded(it, cs) for it, cs in parts))


class Head:
    def __init__(self, raw: bytes) -> None:
        self._is_whole = len(raw) < MAX_HEADER_BYTES
        self.fields: Message = BytesParser(policy=RawHeaders()).parsebytes(raw, headersonly=True)

    def get(self, name: str) -> str:
        return self.fields.get(name, "")

    def _people(self, *names: str) -> list[tuple[str, str]]:
        try:
            found = getaddresses([self.get(name) for name in names if self.get(name)])
        except RecursionError:
            return []
        return [(name, address.lower()) for name, address in found if address]

    @cached_property
    def _authors(self) -> list[tuple[str, str]]:
        return self._people("from")

    @property
    def sender(self) -> str:
        return one_line(self._authors[0][1]) if self._authors else ""

    @property
    def sender_name(self) -> str:
        return words(self._authors[0][0]) if self._authors else ""

    @property
    def recipients(self) -> list[str]:
        return [one_line(address) for _, address in self._people("to", "cc")]

    @property
    def subject(self) -> str:
        return words(self.get("subject"))

    @property
    def message_id(self) -> str:
        return next(iter(MESSAGE_ID.findall(self.get("message-id"))), "")

    @property
    def ancestors(self) -> list[str]:
        """The mails that it claims to follow, with the oldest first."""
        return MESSAGE_ID.findall(self.get("references") + self.get("in-reply-to"))

    @property
    def date(self) -> float | None:
        try:
            parts = parsedate_tz(self.get("date"))
            return mktime_tz(parts) if parts else None
        except (ValueError, OverflowError, IndexError):
            return None

    @property
    def identity(self) -> str:
        """Give an id for the mail that stays the same after it has moved to another server."""
        names = "from", "message-id", "date", "subject"
        return digest(*map(self.get, names), "" if self.message_id else self.get("received"))

    @property
    def flaw(self) -> str:
        """Why it cannot be said who wrote it, or empty. A signature covers only one of two."""
        if not self.fields.keys():
            return "its header cannot be read"
        if not self._is_whole:
            return f"its header is over {MAX_HEADER_BYTES >> 10} KiB"
        if twice := next((it for it in _SINGLE if len(self.fields.get_all(it, ())) > 1), ""):
            return f"it has more than one `{twice.title()}` line"
        is_cut = len(self.get("from")) > MAX_VALUE_CHARACTERS // 4
        if is_cut or len(self._authors) != 1 or self.sender.count("@") != 1:
            return "its `From` line does not hold exactly one address"
        return ""

    @property
    def kind(self) -> Kind:
        """By the marks of RFC 3834 and RFC 2369, and those that common programs use instead."""
        local, precedence = self.sender.partition("@")[0], self.get("precedence").lower()
        submitted = re.split(r"[\s;(]", self.get("auto-submitted").lower())[0]
        is_reply = (
            submitted not in ("", "no")
            or precedence == "auto_reply"
            or any(it in self.fields for it in ("x-autoreply", "x-autorespond"))
        )
        has_no_return = self.get("return-path").replace(" ", "") == "<>"
        is_report = "delivery-status" in self.get("content-type").lower()
        if is_report or local == "mailer-daemon" or (has_no_return and not is_reply):
            return "bounce"
        if precedence in ("bulk", "list", "junk") or any(
            it in self.fields for it in ("list-id", "list-post", "list-unsubscribe")
        ):
            return "list"
        is_receipt = self.fields.get_content_type() == "multipart/report"
        return "automatic" if is_reply or is_receipt or _ROBOT.match(local) else "personal"
