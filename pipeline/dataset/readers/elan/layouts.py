"""Finding the columns of an ELAN export, whose user chooses which to include.

The times come as begin, end and duration, each in up to four formats. Only the layout with a
column for each tier has a header.
"""

import re
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from agt.pipeline.dataset.readers.columns import LABEL, SEGMENT_COLUMNS
from agt.pipeline.errors import UserError
from agt.pipeline.problems import Problems
from agt.pipeline.tables.cells import Table, tidy
from agt.pipeline.tables.headings import column_places
from agt.pipeline.tables.numbers import read_numbers
from agt.pipeline.tables.pages import Page

TIME_HEADING = re.compile(r"(?i)(.+?)[\W_]+(hh.mm.ss.ms|ss.msec|msec|pal(?:.?50.*)?|ntsc.*)")
PARTS = {"begintime": "start", "endtime": "end", "duration": "duration"}
# In ELAN's order: hh:mm:ss.ms, seconds, milliseconds, and a timecode in frames.
FORMATS = (
    r"(\d+:)?\d+:\d+([.,]\d+)?",
    r"\d+([.,]\d+)?([eE][-+]?\d+)?",
    r"\d+",
    r"\d+:\d+:\d+[:;]\d+",
)
UNITS = ("s", "s", "ms")
OTHER_COLUMNS = {
    "tier": "tier tiername tierid",
    "participant": "participant",
    "file": "file filename filepath",
    "description": "cvdescription",
}


@dataclass
class Layout:
    times: dict[str, tuple[int, str | None]]  # each one's column and unit
    width: int
    columns: dict[str, int] = field(default_factory=dict)  # by tier
    value: int | None = None  # or the one column of all tiers' annotations
    tier: int | None = None
    participant: int | None = None
    file: int | None = None
    skipped: int = 0  # rows, down to the header
    heading: list[str] | None = None


def is_remark(cells: list[str]) -> bool:
    """A line that names the .eaf or a media file for the rows below it."""
    return bool(cells and re.fullmatch(r"(?i)#.*(\.eaf| -- offset: \d.*)", cells[0]))


def headed_layout(page: Page) -> Layout | None:
    for number, row in enumerate(page.head, 1):
        if layout := _from_header([tidy(cell) for cell in row]):
            layout.skipped, layout.heading = number, row
            return layout
    return None


def bare_layout(page: Page, named: bool) -> Layout | None:
    """With no header. `named` says that the file's own name may be its video's."""
    head = [[tidy(cell) for cell in row] for row in page.head]
    rows = [row for row in head if sum(map(bool, row)) > 1 and not is_remark(row)]
    # Either half will do, so that a bad cell is reported as one, and not as an unknown format.
    halves = (rows, rows[: len(rows) // 2], rows[len(rows) // 2 :])
    layout = next(filter(None, (_from_cells(page, some) for some in halves if some)), None)
    if not layout or not (named or layout.file is not None or any(map(is_remark, head))):
        return None
    # Words in place of both times are a header, of some other format.
    times = [
        [row[at] for at, _ in layout.times.values()] for row in rows if len(row) >= layout.width
    ]
    return None if any(all(cell[:1].isalpha() for cell in pair) for pair in times) else layout


def _from_header(row: list[str]) -> Layout | None:
    groups: dict[str, dict[str, int]] = {}
    for place, cell in enumerate(row):
        if found := TIME_HEADING.fullmatch(cell):
            part = re.sub(r"[\W_]", "", found[1].lower())
            groups.setdefault(part, {})[found[2].lower()[:2]] = place
    # In other languages the three parts are known by their order.
    names = [PARTS.get(part) for part in groups]
    names = list(PARTS.values()) if len(names) == 3 and not all(names) else names
    if "start" not in names or len(names) < 2 or not all(names):
        return None
    others = column_places(row, OTHER_COLUMNS)
    if "file" not in others and "video" in column_places(row, SEGMENT_COLUMNS):
        return None  # a spreadsheet that only borrows the headings
    layout = Layout({}, len(row))
    for name, formats in zip(names, groups.values(), strict=True):
        usable = [kind for kind in ("ms", "ss", "hh") if kind in formats]
        if not usable:
            raise UserError("its times are PAL or NTSC timecodes; export them from ELAN as msec")
        layout.times[str(name)] = formats[usable[0]], "ms" if usable[0] == "ms" else "s"
    taken = {place for formats in groups.values() for place in formats.values()}
    taken |= {place for name in ("file", "description") for place in others.get(name, [])}
    taken |= set(column_places(row, {"path": "filepath"}).get("path", []))
    layout.file = others.get("file", [None])[0]
    rest = {cell: place for place, cell in enumerate(row) if cell and place not in taken}
    if "tier" not in others:
        layout.columns = rest
        return layout
    # Somebody has put a header on the other layout.
    layout.tier, layout.participant = others["tier"][0], others.get("participant", [None])[0]
    values = column_places(row, {"value": f"{LABEL} value text"}).get("value", [])
    values += [place for place in rest.values() if place not in (layout.tier, layout.participant)]
    layout.value = values[0] if values else len(row)
    layout.width = max(layout.width, layout.value + 1)
    return layout


def _from_cells(page: Page, rows: list[list[str]]) -> Layout | None:
    """The tier and participant if included, the times, the annotation, and the file if included."""
    width = max(map(len, rows))
    columns = [[row[place] if place < len(row) else "" for row in rows] for place in range(width)]
    for parts, formats, first in product((3, 2), (4, 3, 2, 1), (2, 1, 0)):
        value = first + parts * formats
        if value >= width or (times := _times(page, columns, first, parts, formats)) is None:
            continue
        files = [
            place
            for place in range(value + 1, width)
            if all(cell.lower().endswith(".eaf") for cell in columns[place])
        ]
        layout = Layout(times, width, value=value, file=files[0] if files else None)
        layout.tier, layout.participant = 0 if first else None, 1 if first == 2 else None
        return layout
    return None


def _times(
    page: Page, columns: list[list[str]], first: int, parts: int, formats: int
) -> dict[str, tuple[int, str | None]] | None:
    """The columns of the start and end, if these columns agree with each other as times."""
    kinds = []
    for place in range(first, first + formats):
        cells = [cell for part in range(parts) for cell in columns[place + part * formats]]
        fitting = [
            kind for kind in (0, 2, 1, 3) if all(re.fullmatch(FORMATS[kind], c) for c in cells)
        ]
        if not fitting:
            return None
        kinds.append(fitting[0])
    # Small whole numbers are more likely seconds typed by hand, under no header, than milliseconds.
    if kinds[0] == 3 or (kinds == [2] and max(map(int, columns[first + 1])) < 1000):
        return None
    # Whole numbers before others are seconds that a spreadsheet has tidied.
    kinds = [1 if kind == 2 and 2 in kinds[at + 1 :] else kind for at, kind in enumerate(kinds)]
    if kinds != sorted(set(kinds)):
        return None
    best = max(at for at, kind in enumerate(kinds) if kind < 3)
    names = list(PARTS.values())[:parts]
    places = {name: first + part * formats + best for part, name in enumerate(names)}
    unit, numbers = UNITS[kinds[best]], list(range(len(columns[0])))
    cells_by_name = {name: columns[place] for name, place in places.items()}
    table = Table(page, cells_by_name, dict.fromkeys(names, unit), numbers)
    times = read_numbers(table, names, Problems())
    lengths = times["end"] - times["start"]
    if not (lengths >= 0).all() or not np.allclose(
        times.get("duration", lengths), lengths, atol=0.11
    ):
        return None
    return {name: (places[name], unit) for name in ("start", "end")}
