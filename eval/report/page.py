"""report.html: one page that needs no network. Its text and tables are filled in here."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from agt.eval.metrics.protocols import epic_task
from agt.eval.metrics.scoring import class_averages
from agt.eval.metrics.threshold import OVERLAP
from agt.eval.report.diagnosis import (
    class_table,
    classify_detections,
    duration_table,
    error_table,
    miss_kinds,
)
from agt.pipeline.files import write_text

PAGE = Path(__file__).with_name("templates")
TIMELINE_EVENTS = 2000  # the most that one video's timeline draws


def write_report(
    path: Path,
    name: str,
    scores: dict[str, Any],
    training: dict[str, Any],
    detections: pd.DataFrame,
    labels: pd.DataFrame,
    durations: Mapping[str, float],
    files: Mapping[str, str],
    graphs: dict[str, Any],
) -> None:
    """`graphs` holds the model's `threshold` and each video's query graph under `videos`."""
    threshold = graphs["threshold"]
    actions = labels[~labels["ignore"]].reset_index(drop=True)
    ranked = classify_detections(detections, actions, threshold)
    missed = miss_kinds(ranked, actions)
    classes = class_table(ranked, actions)
    keys = classes.index.to_series()
    if scores["protocol"] == "epic100":
        keys = epic_task(pd.DataFrame({"label": keys}), "action")["label"]
    classes["ap"] = keys.map(class_averages(scores))
    events = ranked[ranked["event"]].groupby("video").head(TIMELINE_EVENTS)
    found = _by_video(events, ["start", "end", "label", "kind", "score"])
    true = _by_video(actions.assign(kind=missed), ["start", "end", "label", "kind"])
    videos = [
        {
            "name": video,
            "duration": duration,
            "link": quote(os.path.relpath(files[video], path.parent)) if video in files else None,
            "actions": true.get(video, []),
            "events": found.get(video, []),
            "graph": graphs["videos"].get(video),
        }
        for video, duration in durations.items()
    ]
    pages = Environment(loader=FileSystemLoader(PAGE), autoescape=True, undefined=StrictUndefined)
    pages.filters["percent"] = lambda share: "" if pd.isna(share) else f"{100 * share:.1f}"
    pages.filters["finite"] = np.isfinite
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = pages.get_template("report.html").render(
        name=name,
        scores=scores,
        threshold=threshold,
        overlap=OVERLAP,
        classes=classes.reset_index(names="label").to_dict("records"),
        total=classes.sum().to_dict(),
        errors=error_table(ranked, actions, missed),
        lengths=duration_table(ranked, actions, missed),
        params=training["params"],
        data={"videos": videos, "curves": training["curves"], "labels": list(classes.index)},
    )
    write_text(path, page)


def _by_video(table: pd.DataFrame, columns: list[str]) -> dict[str, list[list]]:
    rows = table[columns].round(3).to_numpy()
    return {video: rows[own].tolist() for video, own in table.groupby("video").indices.items()}
