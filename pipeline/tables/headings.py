"""Recognising a column by its heading, whatever its case, spacing and unit."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

UNITS = {
    "s": "s sec secs second seconds",
    "ms": "ms msec millis millisecond milliseconds",
    "min": "m mm min mins minute minutes",
    "h": "h hh hr hours",
    "frames": "frame frames",
}
UNIT_WORDS = {word: unit for unit, words in UNITS.items() for word in words.split()}
FILLER_WORDS = {"in", "ss", "mmm", "sss"}


@lru_cache(4096)
def parse_heading(cell: str) -> tuple[str, str | None]:
    """`Start time (ms)` as ("starttime", "ms")."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).lower())
    units = [UNIT_WORDS[word] for word in words if word in UNIT_WORDS]
    name = "".join(word for word in words if word not in UNIT_WORDS and word not in FILLER_WORDS)
    if units[-2:] == ["h", "min"] and "ss" not in words:
        return name, "hours and minutes"  # 1:30 would be taken for a minute and a half
    return name, units[0] if len(set(units)) == 1 and "ss" not in words else None


def column_places(heading: list[str], names: Mapping[str, str]) -> dict[str, list[int]]:
    """For each column, where its best heading stands. A time in frames is the last resort."""
    index = _index(tuple(names.items()))
    ranks: dict[str, dict[int, tuple]] = defaultdict(dict)
    for place, cell in enumerate(heading):
        name, unit = parse_heading(cell)
        for column, order in index.get(name, ()):
            ranks[column][place] = unit == "frames", order, unit or ""
    return {
        column: [place for place, rank in own.items() if rank == min(own.values())]
        for column in (names if ranks else ())
        if (own := ranks.get(column))
    }


@lru_cache(64)
def _index(names: tuple[tuple[str, str], ...]) -> dict[str, list[tuple[str, int]]]:
    """For each heading, the columns that it may stand for, and its rank among their headings."""
    index = defaultdict(list)
    for column, usual in names:
        for order, name in enumerate(dict.fromkeys(usual.split())):
            index[name].append((column, order))
    return dict(index)
