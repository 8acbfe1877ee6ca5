"""Reading a table as people save it: any delimiter or encoding, .xlsx, titles above the header."""

import csv
import datetime
import io
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from bs4.dammit import UnicodeDammit

from agt.pipeline.errors import UserError, listing
from agt.pipeline.limits import TABLE_BYTES, TABLE_ROWS

HEADER_SEARCH = 50  # rows
UNITS = {
    "s": "s sec secs second seconds",
    "ms": "ms msec millis millisecond milliseconds",
    "min": "m mm min mins minute minutes",
    "h": "h hh hr hours",
    "frames": "frame frames",
}
UNIT_WORDS = {word: unit for unit, words in UNITS.items() for word in words.split()}
PADDING = " \t\r\n\x00\xa0\u200b\u3000\ufeff"
TOTALS = {"total", "totals", "sum", "grand total"}
FILLER_WORDS = {"in", "ss", "mmm", "sss"}


@dataclass(frozen=True)
class Table:
    """The wanted columns as text. `rows` are the numbers that a spreadsheet shows."""

    path: Path
    columns: dict[str, list[str]]
    units: dict[str, str | None]
    rows: list[int]
    delimiter: str | None  # None for a workbook

    def where(self, index: int) -> str:
        return f"{self.path}, row {self.rows[index]}"


def read_text(path: Path) -> str:
    if path.stat().st_size > TABLE_BYTES:
        raise UserError(f"it is larger than the limit of {TABLE_BYTES >> 30} GB")
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"])
    return text.unicode_markup or ""


def tidy(text: str) -> str:
    """Without outer spaces or unseen padding, and with one spelling of each accented letter."""
    text = text.strip(PADDING)
    return text if text.isascii() else unicodedata.normalize("NFC", text.replace("\xa0", " "))


def read_table(
    path: Path, names: Mapping[str, str], enough: Callable[[set[str]], bool], needed: str
) -> Table:
    """`names` gives each column's usual headings, best first; `enough` recognises the header."""
    seen: list[str] = []
    for delimiter, rows in _readings(path):
        for number, heading in enumerate(islice(rows, HEADER_SEARCH), 1):
            places = _places(heading, names)
            if enough(set(places)):
                return _below_header(path, delimiter, heading, places, enumerate(rows, number + 1))
            if number < 5 and len(filled := [cell for cell in heading if cell]) > len(seen):
                seen = filled
    found = f"Its first rows hold {listing(seen)}" if seen else "It is empty"
    raise UserError(f"no header row with the columns {needed}. {found}")


def _readings(path: Path) -> Iterator[tuple[str | None, Iterator[list[str]]]]:
    """Each way to see the file as rows: its sheets, or its text cut at each delimiter."""
    if path.suffix.lower() == ".xls":
        raise UserError("the old .xls format is not read; save it as .xlsx or .csv")
    if not zipfile.is_zipfile(path):
        text = read_text(path)
        for delimiter in ",;\t|":
            yield delimiter, _text_rows(text, delimiter)
        return
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise UserError("it is not an .xlsx workbook; save it as .xlsx or .csv")
        if sum(member.file_size for member in archive.infolist()) > TABLE_BYTES:
            raise UserError(f"it unpacks to more than the limit of {TABLE_BYTES >> 30} GB")
    for sheet in load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True):
        sheet.reset_dimensions()  # some programs write wrong ones
        yield None, ([_as_text(value) for value in row] for row in sheet.values)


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


def _heading(cell: str) -> tuple[str, str | None]:
    """`Start time (ms)` as ("starttime", "ms")."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).lower())
    units = [UNIT_WORDS[word] for word in words if word in UNIT_WORDS]
    name = "".join(word for word in words if word not in UNIT_WORDS and word not in FILLER_WORDS)
    if units[-2:] == ["h", "min"] and "ss" not in words:
        return name, "hours and minutes"  # 1:30 would be taken for a minute and a half
    return name, units[0] if len(set(units)) == 1 and "ss" not in words else None


def _places(heading: list[str], names: Mapping[str, str]) -> dict[str, list[int]]:
    """For each column, where its best heading stands. A time in frames is the last resort."""
    parsed = [_heading(cell) for cell in heading]
    places = {}
    for column, usual in names.items():
        order = usual.split()
        ranks = {
            place: (unit == "frames", order.index(name), unit or "")
            for place, (name, unit) in enumerate(parsed)
            if name in order
        }
        if ranks:
            places[column] = [place for place in ranks if ranks[place] == min(ranks.values())]
    return places


def _below_header(
    path: Path,
    delimiter: str | None,
    heading: list[str],
    places: dict[str, list[int]],
    rows: Iterable[tuple[int, list[str]]],
) -> Table:
    width = len(heading)
    numbers, kept = [], []
    for number, row in rows:
        if len(row) != width:
            if delimiter and "".join(row[width:]).strip():
                raise UserError(
                    f"row {number} has more cells than the header. Put quotes around text or "
                    f"numbers that contain {delimiter!r}"
                )
            row = row + [""] * (width - len(row))
        if row != heading and "".join(row).strip():  # joined files repeat the header
            numbers.append(number)
            kept.append(tuple(row))  # which, unlike a list, the garbage collector soon ignores
            if number > TABLE_ROWS:
                raise UserError(f"it has more rows than the limit of {TABLE_ROWS:,}")
    wanted = [found[0] for found in places.values()]
    if kept and kept[-1][0].strip(" :").lower() in TOTALS and not all(kept[-1][p] for p in wanted):
        del kept[-1], numbers[-1]
    below = [_heading(cell) for cell in kept[0]] if kept else []
    if below and not any(below[place][0] for place in wanted):
        heading = [f"{name} {unit}" for name, unit in zip(heading, kept.pop(0), strict=False)]
        del numbers[0]  # it was a row of units
    columns = {}
    for column, (place, *others) in places.items():
        if any(row[other] != row[place] for other in others for row in kept):
            raise UserError(f"two columns are headed {heading[place]!r}; rename one")
        cells = [row[place] for row in kept]
        columns[column] = cells = list(map(tidy, cells))
        if delimiter and "\n" in "".join(cells):
            row_number = next(n for n, cell in zip(numbers, cells, strict=True) if "\n" in cell)
            raise UserError(f"row {row_number} runs over several lines; is a quote left open?")
    units = {column: _heading(heading[found[0]])[1] for column, found in places.items()}
    return Table(path, columns, units, numbers, delimiter)
