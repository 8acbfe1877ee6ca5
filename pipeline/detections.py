"""The table of detections, `video,start,end,label,score`, and its CSV file."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from agt.pipeline.files import atomic_write
from agt.pipeline.segments import iou

COLUMNS = {"video": str, "start": float, "end": float, "label": str, "score": float}
SAME_EVENT = 0.3  # detections of one class that overlap more than this are one event


def detection_table(
    video: str, segments: np.ndarray, labels: np.ndarray, scores: np.ndarray
) -> pd.DataFrame:
    """Best first, and rounded as the file will hold it."""
    start, end = segments.round(3).T
    columns = {
        "video": video,
        "start": start,
        "end": end,
        "label": labels,
        "score": scores.round(6),
    }
    table = pd.DataFrame(columns).astype(COLUMNS)
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def is_event(detections: pd.DataFrame, threshold: float) -> np.ndarray:
    """Which reach the threshold and repeat no better one. Each video's must be best first."""
    kept = (detections["score"] >= threshold).to_numpy(copy=True)
    above, spans = np.flatnonzero(kept), detections[["start", "end"]].to_numpy()
    for group in detections[kept].groupby(["video", "label"]).indices.values():
        rows = above[group]
        for place, row in enumerate(rows):
            if kept[row]:
                kept[rows[place + 1 :]] &= iou(spans[rows[place + 1 :]], spans[row]) <= SAME_EVENT
    return kept


def protected(cell: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which agt reads past."""
    return f"'{cell}" if re.match(r"'*[=+\-@]", cell) else cell


def unprotected(cell: str) -> str:
    """Undo the apostrophe that keeps a cell such as =1+1 from being a formula."""
    return re.sub(r"^'(?='*[=+\-@])", "", cell)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write any table for a spreadsheet."""
    text = table.select_dtypes(exclude="number")
    safe = {
        name: column.map({cell: protected(str(cell)) for cell in column.dropna().unique()})
        for name, column in text.items()
    }
    with atomic_write(path) as partial:
        table.assign(**safe).to_csv(partial, index=False, lineterminator="\n")
