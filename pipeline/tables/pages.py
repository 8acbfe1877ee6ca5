"""A file as rows of text: each sheet of a workbook, or its lines cut at each delimiter."""

import csv
import datetime
import io
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

from bs4.dammit import UnicodeDammit

from agt.pipeline.errors import UserError
from agt.pipeline.limits import TABLE_BYTES

HEADER_SEARCH = 50  # rows


@dataclass
class Page:
    path: Path
    delimiter: str | None  # None for a workbook
    rows: Callable[[], Iterator[list[str]]]
    title: str = ""  # the sheet's, in a workbook of several

    @cached_property
    def head(self) -> list[list[str]]:
        """The rows among which a header is looked for."""
        return list(islice(self.rows(), HEADER_SEARCH))


def read_text(path: Path) -> str:
    if path.stat().st_size > TABLE_BYTES:
        raise UserError(f"it is larger than the limit of {TABLE_BYTES >> 30} GB")
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"])
    return text.unicode_markup or ""


def read_pages(path: Path) -> list[Page]:
    if path.suffix.lower() == ".xls":
        raise UserError("the old .xls format is not read; save it as .xlsx or .csv")
    if not zipfile.is_zipfile(path):
        text = read_text(path)
        marks = [mark for mark in ",;\t|" if mark in ",\t" or mark in text]
        return [Page(path, mark, partial(_text_rows, text, mark)) for mark in marks]
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise UserError("it is not an .xlsx workbook; save it as .xlsx or .csv")
        if sum(member.file_size for member in archive.infolist()) > TABLE_BYTES:
            raise UserError(f"it unpacks to more than the limit of {TABLE_BYTES >> 30} GB")
    sheets = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True).worksheets
    return [
        Page(path, None, partial(_sheet_rows, sheet), sheet.title if len(sheets) > 1 else "")
        for sheet in sheets
    ]


def _sheet_rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs write wrong ones
    return ([_as_text(value) for value in row] for row in sheet.values)


def _text_rows(text: str, delimiter: str) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        yield from reader
    except csv.Error as error:
        raise UserError(f"line {reader.line_num} cannot be read as a table ({error})") from None


def _as_text(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        return f"0:0:{value.total_seconds():f}"
    return "" if value is None else str(value)
