"""A workbook's sheets, each as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from typing import Any
from zipfile import ZipFile

from .limits import Unreadable

Sheet = tuple[str, bool, Iterable[Iterable[object]]]

_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
# An error, or a formula with no value after it.
_NO_VALUE = re.compile(rb't="e"|(?:</f>|<f [^>]*/>)\s*(?:<v\s*/>|<v></v>)?\s*</c>')
# Programs that cannot calculate ask for this, and some of them save 0 as each formula's value.
_TO_BE_CALCULATED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')


def lines(data: bytes, archive: ZipFile | None) -> Iterator[str]:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    for name, is_hidden, rows in _sheets(data, archive):
        yield f"[Sheet: {name}{' (hidden)' if is_hidden else ''}]\n"
        blank_rows = 0
        for row in rows:
            cells = [_shown(value) for value in row]
            while cells and not cells[-1]:
                cells.pop()
            if not cells:
                blank_rows += 1
                continue
            writer.writerow(cells)
            yield "\n" * blank_rows + buffer.getvalue()
            blank_rows = buffer.truncate(buffer.seek(0))


def _sheets(data: bytes, archive: ZipFile | None) -> Iterator[Sheet]:
    """Calamine is many times as fast as openpyxl, but shows no formula and no error."""
    if archive and "xl/workbook.xml" in archive.namelist():
        zero_is_unknown = bool(_TO_BE_CALCULATED.search(archive.read("xl/workbook.xml")))
        for name in archive.namelist():
            xml = archive.read(name) if name.startswith("xl/worksheets/") else b""
            if _NO_VALUE.search(xml) or (zero_is_unknown and _FORMULA.search(xml)):
                return _with_formulas(data, zero_is_unknown)
    return _values(data)


def _values(data: bytes) -> Iterator[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except PasswordError:
        raise Unreadable("it is encrypted; save a copy with no password") from None
    for about in book.sheets_metadata:
        try:
            rows = book.get_sheet_by_name(about.name).to_python(skip_empty_area=False)
        except CalamineError as error:
            raise Unreadable(f"its sheet {about.name[:40]!r} is unreadable: {error}") from None
        yield about.name, about.visible != SheetVisibleEnum.Visible, rows


def _with_formulas(data: bytes, zero_is_unknown: bool) -> Iterator[Sheet]:
    from openpyxl import load_workbook  # type: ignore[import-untyped]

    def value_of(saved: Any, written: Any) -> object:
        # A formula whose result is an empty text has the type `str` and no value.
        is_missing = saved.value is None and saved.data_type != "str"
        if written.data_type == "f" and (is_missing or (zero_is_unknown and saved.value == 0)):
            return f"{getattr(written.value, 'text', written.value)} [not calculated]"
        return saved.value

    values, formulas = (
        load_workbook(io.BytesIO(data), read_only=True, data_only=data_only).worksheets
        for data_only in (True, False)
    )
    for saved, written in zip(values, formulas, strict=True):
        # Some programs declare a sheet smaller than it is.
        saved.reset_dimensions()
        written.reset_dimensions()
        rows = (map(value_of, *pair) for pair in zip(saved.rows, written.rows, strict=True))
        yield saved.title, saved.sheet_state != "visible", rows


def _shown(value: object) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return str(value).upper()
        case float():
            # Spreadsheets keep 15 digits, so 0.1 + 0.2 is 0.3.
            return str(int(value)) if value.is_integer() else f"{value:.15g}"
        case datetime() if value.time() == time():
            return str(value.date())
    return str(value)
