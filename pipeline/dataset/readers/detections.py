"""Detections from agt or other tools: a table, ActivityNet or EPIC JSON, or THUMOS text."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agt.pipeline.dataset.readers.columns import DETECTION_COLUMNS
from agt.pipeline.detections import COLUMNS, unprotected
from agt.pipeline.errors import UserError
from agt.pipeline.problems import Problems
from agt.pipeline.tables.cells import read_table, read_text, tidy
from agt.pipeline.tables.headings import column_places
from agt.pipeline.tables.numbers import read_numbers
from agt.pipeline.tables.pages import read_pages

THUMOS_LINE = re.compile(r"\s*[^\s,;]+(\s+[-+.\deE]+){2}\s+\S+\s+[-+.\deE]+\s*")
LABEL_KEYS = re.compile(r'"(annotations|actions|behaviors_conf|view)"\s*:')
# The THUMOS14 classes, by their numbers in UCF101.
THUMOS_CLASSES = {
    7: "BaseballPitch", 9: "BasketballDunk", 12: "Billiards", 21: "CleanAndJerk",
    22: "CliffDiving", 23: "CricketBowling", 24: "CricketShot", 26: "Diving",
    31: "FrisbeeCatch", 33: "GolfSwing", 36: "HammerThrow", 40: "HighJump",
    45: "JavelinThrow", 51: "LongJump", 68: "PoleVault", 79: "Shotput",
    85: "SoccerPenalty", 92: "TennisSwing", 93: "ThrowDiscus", 97: "VolleyballSpiking",
}  # fmt: skip


class Names(tuple):
    """pandas copies a table's `attrs` at every step, which for a plain tuple is slow."""

    def __deepcopy__(self, memo: dict) -> Names:
        return self


def holds_scores(path: Path) -> bool:
    """Whether it is a file of detections, and not a person's labels."""
    if path.is_dir() or path.suffix.lower() in (".eaf", ".xml", ".boris", ".gz"):
        return False
    with suppress(UserError):  # what cannot be read at all is reported as detections
        if path.suffix.lower() == ".json":
            text = read_text(path).lstrip()
            return not (text.startswith("[") or LABEL_KEYS.search(text))
        pages = read_pages(path)
        if any(row and THUMOS_LINE.fullmatch(row[0]) for row in pages[0].head[:1]):
            return True
        rows = (row for page in pages for row in page.head)
        return any(len(column_places(row, DETECTION_COLUMNS)) == len(COLUMNS) for row in rows)
    return True


def read_detections(path: Path) -> pd.DataFrame:
    """`attrs["videos"]` has every video that the file lists, with or without detections."""
    problems = Problems()
    with problems.at(path):
        table = _read(path, problems)
        table = table if problems.errors else checked_detections(table)
    problems.stop_on_errors()
    return table


def checked_detections(table: pd.DataFrame) -> pd.DataFrame:
    if missing := [name for name in COLUMNS if name not in table]:
        raise UserError(f"the detections have no column {', '.join(missing)}")
    table = table.astype(COLUMNS)
    finite = np.isfinite(table[["start", "end", "score"]]).all(axis=1)
    if (bad := ~finite | (table["end"] < table["start"])).any():
        raise UserError(
            f"{bad.sum()} detections lack a time or a score, or end before they start. The first "
            f"is number {bad.argmax() + 1}: {', '.join(map(str, table.iloc[bad.argmax()]))}"
        )
    return table


def _read(path: Path, problems: Problems) -> pd.DataFrame:
    try:
        if path.suffix.lower() == ".json":
            document = json.loads(read_text(path))
            results = document.get("results", document)
            return _listing(_from_json(results), results)
        if path.suffix.lower() == ".txt":
            lines = read_text(path).strip().splitlines()
            if lines and THUMOS_LINE.fullmatch(lines[0]):
                rows = [line.split() for line in lines if line.strip()]
                table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
                return _listing(table, table["video"].unique())
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UserError(f"it is not ActivityNet JSON or THUMOS text ({error!r})") from None
    names = DETECTION_COLUMNS
    cells = read_table(path, names, set(names).issubset, "video, start, end, label and score")
    columns: dict[str, Any] = read_numbers(cells, ["start", "end", "score"], problems)
    for name in ("video", "label"):
        plain = {cell: unprotected(cell) for cell in set(cells.columns[name])}
        columns[name] = [plain[cell] for cell in cells.columns[name]]
    return _listing(pd.DataFrame(columns)[list(COLUMNS)], columns["video"])


def _listing(table: pd.DataFrame, videos: Iterable[str]) -> pd.DataFrame:
    table.attrs["videos"] = Names(dict.fromkeys(videos))
    return table


def _from_json(results: dict[str, Any]) -> pd.DataFrame:
    entries = [(video, one) for video, some in results.items() for one in some]
    rows = [
        (video, *one["segment"], tidy(str(one.get("label", one.get("action")))), one["score"])
        for video, one in entries
    ]
    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    if entries and "label" not in entries[0][1]:
        return table.assign(
            **{task: [one[task] for _, one in entries] for task in ("verb", "noun")}
        )
    return table
