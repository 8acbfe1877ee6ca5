"""Reading a table's numbers and times: decimal points or commas, seconds or [HH:]MM:SS.mmm."""

import re
from contextlib import suppress
from unicodedata import normalize

import numpy as np

from agt.pipeline.errors import UserError
from agt.pipeline.problems import Problems
from agt.pipeline.tables.cells import Table

SECONDS = {None: 1.0, "s": 1.0, "ms": 0.001, "min": 60.0, "h": 3600.0}
CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d*)?)")
GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
SPACING = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}\b)|\s*(?:s|secs?|seconds?)$|^'")
OTHER = {".": ",", ",": "."}


def read_numbers(
    table: Table,
    names: list[str],
    problems: Problems,
    unit: str | None = None,
    *,
    ungrouped: bool = False,
) -> dict[str, np.ndarray]:
    """The named columns, in seconds where they are times. Empty and bad cells are NaN.

    `unit` is that of plain numbers under a heading that names none. If it is "frames", frame
    numbers are returned as they are. `ungrouped` says that the table's maker marks no thousands.
    """
    names = [name for name in names if name in table.columns]
    scales = {"fps": 1.0}
    for name in set(names) - {"fps"}:
        if (table.units[name] or unit) == unit == "frames":
            scales[name] = 1.0
            continue
        if table.units[name] not in SECONDS:
            raise UserError(f"its {name} column is in {table.units[name]}. Convert it to seconds")
        scales[name] = SECONDS[table.units[name] or unit]
    with suppress(ValueError):  # the usual file, at NumPy's speed
        plain = {name: np.array(table.columns[name], float) * scales[name] for name in names}
        if table.page.delimiter != ";" and all(np.isfinite(one).all() for one in plain.values()):
            return plain
    cells = {
        name: [SPACING.sub("", normalize("NFKC", cell)) for cell in table.columns[name]]
        for name in names
    }
    marks = {_decimal_mark(cell) for column in cells.values() for cell in column} - {None}
    # The semicolon is the list separator of decimal-comma countries.
    if not marks and (ungrouped or table.page.delimiter == ";"):
        marks = {mark for mark in ".," if any(mark in "".join(one) for one in cells.values())}
    numbers = {name: np.full(len(table.rows), np.nan) for name in names}
    for name in names:
        for index, cell in enumerate(cells[name]):
            if cell.lower() not in ("", "na", "n/a", "nan"):
                with problems.at(table.where(index)):
                    numbers[name][index] = _number(cell, name, marks, scales[name])
    return numbers


def _decimal_mark(cell: str) -> str | None:
    """What the cell proves about the file. 1,234 and 1.234 prove nothing."""
    last = max(cell.rfind("."), cell.rfind(","))
    if last < 0 or ":" in cell or GROUPED[cell[last]].fullmatch(cell):
        return None
    return cell[last]


def _number(cell: str, name: str, marks: set[str | None], scale: float) -> float:
    if clock := CLOCK.fullmatch(cell):
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
        return round(hours * 3600 + minutes * 60 + seconds, 9)
    mark = _decimal_mark(cell) or (next(iter(marks)) if len(marks) == 1 else None)
    if mark is None and ("," in cell or ("." in cell and marks)):
        raise UserError(
            f"{name} {cell!r} can be read as a decimal or as thousands. Write it with a decimal "
            "point and no other mark"
        )
    whole, _, fraction = cell.partition(mark or ".")
    if GROUPED[OTHER[mark or "."]].fullmatch(whole):
        whole = whole.replace(OTHER[mark or "."], "")
    with suppress(ValueError):
        if np.isfinite(value := float(f"{whole}.{fraction}" if fraction else whole)):
            return value * scale
    raise UserError(f"{name} {cell!r} is not a number, or a time as seconds or [HH:]MM:SS.mmm")
