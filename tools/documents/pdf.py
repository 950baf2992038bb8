"""A PDF's text, page by page."""

from collections.abc import Iterator

import pypdfium2  # type: ignore[import-untyped]

from .limits import Unreadable

_ENCRYPTED = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)


def pages(data: bytes) -> Iterator[str]:
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in _ENCRYPTED:
            raise Unreadable("it is encrypted; save a copy with no password") from None
        raise
    has_text = False
    for number, page in enumerate(document, 1):
        # PDFium marks a hyphen at which it joined two lines.
        text = page.get_textpage().get_text_range().replace("\ufffe", "-").strip()
        page.close()
        has_text = has_text or bool(text)
        yield f"[Page {number}]\n{text}\n" if text else f"[Page {number}: a scan, or blank]\n"
    if not has_text:
        raise Unreadable("it has no text, so it is probably a scan; ask for its pages as images")
