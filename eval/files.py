"""Scoring and summarising users' files: any tool's detections or a person's labels."""

import logging
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from agt.eval.metrics.protocols import best_first
from agt.eval.metrics.scoring import score_detections
from agt.eval.summary import summarise
from agt.pipeline.dataset.readers.detections import (
    checked_detections,
    holds_scores,
    read_detections,
)
from agt.pipeline.dataset.truth import dataset_files, load_truth
from agt.pipeline.detections import is_event, write_csv
from agt.pipeline.errors import UserError, listing
from agt.pipeline.files import write_json
from agt.pipeline.results.event_files import Coverage, list_file, read_video_list
from agt.pipeline.results.outputs import Outputs

CARRY_ON = "Repeat the `agt predict` that made it."
REPEATS = 0.1  # the share of rows that may repeat a better one, in a file of events

log = logging.getLogger("agt")


def score_files(
    annotations: Path,
    detections: Path | pd.DataFrame,
    output: Path | None,
    split: str | None,
    rater: str | None,
    overrides: Mapping[str, Any],
    overwrite: bool,
) -> dict[str, Any]:
    given = [annotations] if isinstance(detections, pd.DataFrame) else [annotations, detections]
    guard = Outputs(
        "score", [f for path in given for f in dataset_files(path)], overwrite, _may_hold_work
    )
    if output:
        guard.require_free(output)
    truth, events = load_truth(annotations, split, overrides), None
    if isinstance(detections, pd.DataFrame):
        table = truth.align(checked_detections(detections))
    elif holds_scores(detections):
        table = truth.align(read_detections(detections))
        # A list beside it shows that these are events, and not every candidate.
        if known := read_video_list(detections):
            events = table
            if undone := [one for one in known.undone if truth.matcher.get(one) in truth.videos]:
                raise UserError(
                    f"{detections} is unfinished: it lacks {listing(undone)}. {CARRY_ON}"
                )
    else:
        truth, table = truth.second_rater(detections, rater)
    for note in truth.notes:
        log.warning("note: %s", note)
    options: dict = {"events": events, "labelled": truth.labelled, "groups": truth.groups}
    result = score_detections(table, truth.labels, truth.videos, truth.settings.score, **options)
    if output:
        guard.write([output], lambda: write_json(output, result))
    return result


def _may_hold_work(path: Path) -> bool:
    """Nobody edits a map.json by hand, so one that an earlier release wrote is free too."""
    with path.open("rb") as file:
        return not file.read(20).replace(b"\r", b"").startswith(b'{\n "mAP": {')


def summarise_files(
    events: Path | pd.DataFrame,
    output: Path | None,
    bin_seconds: float | None,
    by: Literal["video", "group"],
    overrides: Mapping[str, Any],
    overwrite: bool,
) -> pd.DataFrame:
    inputs, known, labelled = [], Coverage({}, {}, [], []), None
    if isinstance(events, pd.DataFrame):
        table = checked_detections(events.assign(score=1.0))
    elif holds_scores(events):
        inputs, table = [events, list_file(events)], read_detections(events)
        known = read_video_list(events) or known
        if known.undone:
            log.warning("note: left out, as not done: %s. %s", listing(known.undone), CARRY_ON)
        if (~is_event(best_first(table), -math.inf)).mean() > REPEATS:
            raise UserError(
                f"{events} holds every candidate, many of them for one action, so its times cannot "
                "be added up. Use the workflow's events.csv, or `agt predict` without --all."
            )
    else:
        inputs, truth = dataset_files(events), load_truth(events, "all", overrides)
        table, labelled = truth.labels, truth.labelled
        known = Coverage(truth.videos, truth.groups, sorted(truth.classes), [])
    options: dict = {"groups": known.groups, "classes": known.classes, "labelled": labelled}
    rows = summarise(table, known.durations, bin_seconds=bin_seconds, by=by, **options)
    if rows["observed"].isna().any():
        log.warning("note: shares are empty where a video's duration is not known")
    if output:
        Outputs("summarise", inputs, overwrite).write([output], lambda: write_csv(rows, output))
    return rows
