"""Reading a table as people save it: any delimiter or encoding, .xlsx, titles above the header."""

import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from agt.pipeline.errors import UserError, listing
from agt.pipeline.limits import TABLE_ROWS
from agt.pipeline.tables.headings import column_places, parse_heading
from agt.pipeline.tables.pages import Page, read_pages
from agt.pipeline.tables.pages import read_text as read_text

PADDING = " \t\r\n\x00\xa0\u200b\u3000\ufeff"
TOTALS = {"total", "totals", "sum", "grand total"}

Places = dict[str, list[int]]  # where each wanted column stands


@dataclass(frozen=True)
class Table:
    """The wanted columns as text. `rows` are the numbers that a spreadsheet shows."""

    page: Page
    columns: dict[str, list[str]]
    units: dict[str, str | None]
    rows: list[int]
    heading: list[str] = field(default_factory=list)
    above: list[list[str]] = field(default_factory=list)  # the rows before the header

    @property
    def path(self) -> Path:
        return self.page.path

    def where(self, index: int) -> str:
        sheet = f"sheet {self.page.title} " if self.page.title else ""
        return f"{self.path}, {sheet}row {self.rows[index]}"

    def cells(self, name: str) -> list[str]:
        """A column that may be absent, and is then empty."""
        return self.columns.get(name) or [""] * len(self.rows)


def tidy(text: str) -> str:
    """Without outer spaces or unseen padding, and with one spelling of each accented letter."""
    text = text.strip(PADDING)
    return text if text.isascii() else unicodedata.normalize("NFC", text.replace("\xa0", " "))


def folded(text: str) -> str:
    """The same for names that differ only as a slip of typing would make them."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().rstrip(".").split())


def read_table(
    path: Path, names: Mapping[str, str], enough: Callable[[set[str]], bool], needed: str
) -> Table:
    """`names` gives each column's usual headings, best first; `enough` recognises the header."""
    pages = read_pages(path)
    for table in named_tables(pages, names, enough):
        return table
    raise UserError(f"no header row with the columns {needed}. {first_rows(pages)}")


def first_rows(pages: list[Page]) -> str:
    """What a file holds, for a message that says it was not understood."""
    rows = ([cell[:40] for cell in row if cell] for page in pages for row in page.head[:4])
    seen = max(rows, key=len, default=[])
    return f"Its first rows hold {listing(seen)}" if seen else "It is empty"


def named_tables(
    pages: list[Page], names: Mapping[str, str], enough: Callable[[set[str]], bool]
) -> Iterator[Table]:
    def header(row: list[str], _: list[list[str]]) -> Places:
        places = column_places(row, names)
        return places if enough(set(places)) else {}

    return find_tables(pages, header)


def find_tables(
    pages: list[Page], header: Callable[[list[str], list[list[str]]], Places]
) -> Iterator[Table]:
    """The table of a text file, or of each sheet. `header` sees a row and a few of those below."""
    for page in pages:
        for index, row in enumerate(page.head):
            if places := header(row, page.head[index + 1 :]):
                yield _below_header(page, index, places)
                if page.delimiter:
                    return
                break


def _below_header(page: Page, index: int, places: Places) -> Table:
    heading, delimiter = page.head[index], page.delimiter
    rows = islice(enumerate(page.rows(), 1), index + 1, None)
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
    counted = any(places.get(name) == [0] for name in ("time", "frame"))
    total = kept and kept[-1][0].strip(" :").lower() in TOTALS
    if total and (counted or not all(kept[-1][place] for place in wanted)):
        del kept[-1], numbers[-1]
    titles = heading
    below = [parse_heading(cell) for cell in kept[0]] if kept else []
    if below and not any(below[place][0] for place in wanted):
        titles = [f"{name} {unit}" for name, unit in zip(heading, kept.pop(0), strict=False)]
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
    units = {column: parse_heading(titles[found[0]])[1] for column, found in places.items()}
    return Table(page, columns, units, numbers, heading, page.head[:index])
