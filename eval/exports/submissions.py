"""Detections as the benchmarks' own scorers read them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from agt.eval.metrics.protocols import CHARADES_FRAMES, epic_ids, frame_values
from agt.pipeline.dataset.readers.detections import THUMOS_CLASSES
from agt.pipeline.detections import COLUMNS
from agt.pipeline.files import write_json, write_text

CHARADES_CLASSES = [f"c{number:03d}" for number in range(157)]


def write_activitynet(table: pd.DataFrame, videos: list[str], path: Path) -> None:
    results: dict[str, list] = {video: [] for video in videos}
    for video, start, end, label, score in zip(*(table[c].tolist() for c in COLUMNS), strict=True):
        results[video].append({"label": label, "score": score, "segment": (start, end)})
    write_json(
        path, {"version": "VERSION 1.3", "results": results, "external_data": {}}, indent=None
    )


def write_submission(
    table: pd.DataFrame, videos: Mapping[str, float], benchmark: str | None, folder: Path
) -> None:
    """The file that the benchmark's own scorer reads. `videos` gives their durations."""
    path = folder / ("detections.txt" if benchmark in ("thumos14", "charades") else "test.json")
    if benchmark == "thumos14":
        numbers = {label: number for number, label in THUMOS_CLASSES.items()}
        rows = table.assign(label=table["label"].map(numbers)).itertuples(index=False)
        write_text(path, "".join(" ".join(map(str, row)) + "\n" for row in rows))
    elif benchmark == "charades":
        values = np.maximum(frame_values(table, videos, CHARADES_CLASSES), 0)
        lines = (
            f"{video} {frame + 1} {' '.join(f'{score:g}' for score in scores[frame].tolist())}\n"
            for video, scores in zip(videos, values, strict=True)
            for frame in range(CHARADES_FRAMES)
        )
        write_text(path, "".join(lines))
    elif benchmark == "epic100":
        results: dict[str, list] = {video: [] for video in videos}
        for row in table.itertuples():
            verb, noun = epic_ids(row.label)
            entry = {"verb": verb, "noun": noun, "action": f"{verb},{noun}", "score": row.score}
            results[row.video].append(entry | {"segment": [row.start, row.end]})
        levels = {"sls_pt": 2, "sls_tl": 3, "sls_td": 3}  # see docs/benchmarks/epic100.md
        write_json(
            path,
            {"version": "0.2", "challenge": "action_detection", **levels, "results": results},
            indent=None,
        )
    else:
        write_activitynet(table, list(videos), path)
