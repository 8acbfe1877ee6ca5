"""Detections from agt or other tools: a table, ActivityNet or EPIC JSON, or THUMOS text."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agt.pipeline.dataset.readers.spreadsheet import SEGMENT_COLUMNS
from agt.pipeline.detections import COLUMNS, unprotected
from agt.pipeline.errors import UserError
from agt.pipeline.problems import Problems
from agt.pipeline.tables.cells import read_table, read_text, tidy
from agt.pipeline.tables.numbers import read_numbers

THUMOS_LINE = re.compile(r"\s*[^\s,;]+(\s+[-+.\deE]+){2}\s+\S+\s+[-+.\deE]+\s*")
# The THUMOS14 classes, by their numbers in UCF101.
THUMOS_CLASSES = {
    7: "BaseballPitch", 9: "BasketballDunk", 12: "Billiards", 21: "CleanAndJerk",
    22: "CliffDiving", 23: "CricketBowling", 24: "CricketShot", 26: "Diving",
    31: "FrisbeeCatch", 33: "GolfSwing", 36: "HammerThrow", 40: "HighJump",
    45: "JavelinThrow", 51: "LongJump", 68: "PoleVault", 79: "Shotput",
    85: "SoccerPenalty", 92: "TennisSwing", 93: "ThrowDiscus", 97: "VolleyballSpiking",
}  # fmt: skip


def read_detections(path: Path) -> pd.DataFrame:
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
            return _from_json(json.loads(read_text(path)))
        if path.suffix.lower() == ".txt":
            lines = read_text(path).strip().splitlines()
            if lines and THUMOS_LINE.fullmatch(lines[0]):
                rows = [line.split() for line in lines if line.strip()]
                return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UserError(f"it is not ActivityNet JSON or THUMOS text ({error!r})") from None
    names = SEGMENT_COLUMNS | {"score": "score confidence conf probability prob"}
    table = read_table(path, names, set(names).issubset, "video, start, end, label and score")
    columns: dict[str, Any] = read_numbers(table, ["start", "end", "score"], problems)
    for name in ("video", "label"):
        plain = {cell: unprotected(cell) for cell in set(table.columns[name])}
        columns[name] = [plain[cell] for cell in table.columns[name]]
    return pd.DataFrame(columns)[list(COLUMNS)]


def _from_json(document: dict[str, Any]) -> pd.DataFrame:
    entries = [
        (video, one) for video, some in document.get("results", document).items() for one in some
    ]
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
