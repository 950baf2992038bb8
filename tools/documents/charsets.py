"""Decoding a page or a mail by the character set that it declares, as a browser would."""

import webencodings  # type: ignore[import-untyped]


def decoded(data: bytes, charset: str | None) -> str:
    """Give the text without NULs. What declares ASCII, or nothing known, is read as UTF-8."""
    encoding = charset and "ascii" not in charset.lower() and webencodings.lookup(charset)
    text: str = webencodings.decode(data, encoding or webencodings.UTF8)[0]
    return text.replace("\0", "")
