"""Scoring detections: the contents of map.json."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from agt.eval.metrics.bootstrap import Units, interval, too_few
from agt.eval.metrics.frames import score_frames
from agt.eval.metrics.matching import overlapping
from agt.eval.metrics.precision import Ranking, mean_average_precision
from agt.eval.metrics.protocols import best_first, epic_task, rank_frames, rank_segments
from agt.pipeline.digests import digest
from agt.pipeline.errors import UserError
from agt.pipeline.segments import Durations, Labelled, cut, labelled_parts, spans
from agt.pipeline.settings.score import Score

RECALL_BUDGETS = (1, 10, 50, 100, 200)  # detections for each video


def averaged_thresholds(settings: Score) -> list[float]:
    """Those inside the range to average over, or all of them if none is."""
    low, high = settings.average
    return [t for t in settings.tiou if low <= t <= high] or list(settings.tiou)


def score_detections(
    detections: pd.DataFrame,
    labels: pd.DataFrame,
    videos: Durations,
    settings: Score,
    *,
    events: pd.DataFrame | None = None,
    labelled: Labelled | None = None,
    groups: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Score the labelled time of `videos`, in which the tables' rows must lie.

    `events` adds the scores by time, `frames`. Detections without a `score`, such as a second
    rater's labels, are their own events.
    """
    result: dict[str, Any] = {}
    if "score" not in detections:
        detections = detections[~detections["ignore"]] if "ignore" in detections else detections
        events = detections if events is None else events
        detections, result["unranked"] = detections.assign(score=1.0), True
    parts = labelled_parts(videos, labelled)
    videos = {video: videos[video] for video in sorted(parts["video"].unique())}
    labelled = {video: own if video in videos else [] for video, own in (labelled or {}).items()}
    detections, labels = cut(detections, labelled), cut(labels, labelled)
    actions = labels[~labels["ignore"]]
    if actions.empty:
        raise UserError("There are no labels to score against.")

    def named(table: pd.DataFrame, task: str = "action") -> pd.DataFrame:
        return epic_task(table, task) if settings.protocol == "epic100" else table

    def rank(task: str) -> dict[str, Ranking]:
        tables = named(detections, task), named(labels, task)
        toolkit = settings.protocol == "thumos14-toolkit"
        return rank_segments(*tables, list(videos), settings.tiou, toolkit)

    ranked, units = rank("action"), Units.of(list(videos), groups or {}, actions["video"])
    result = _summary(ranked, settings) | result
    result |= {
        "protocol": settings.protocol,
        "videos": len(videos),
        "instances": len(actions),
        "test_set": digest(list(videos)),
        "labels": _rows_digest(labels[["video", "start", "end", "label", "ignore"]]),
        "labelled_time": _labelled_digest(parts, videos),
        "units": units.described(),
        "detections": len(detections),
        "average_recall": average_recall(detections, labels, averaged_thresholds(settings)),
    }
    if settings.protocol == "epic100":
        result["tasks"] = {"action": {key: result[key] for key in ("mAP", "average_mAP")}}
        result["tasks"] |= {task: _summary(rank(task), settings) for task in ("verb", "noun")}
    moments = None
    if settings.protocol == "charades-localize":
        moments = rank_frames(detections, labels, videos, labelled)
        result["frame_mAP"] = float(mean_average_precision(moments)[0, 0])
    if settings.bootstrap and (reason := too_few(result["units"])):
        result["no_interval"] = reason
    elif settings.bootstrap:
        weights = units.resamplings(settings.bootstrap)
        samples = mean_average_precision(ranked, weights)
        columns = dict(zip(result["mAP"], samples.T, strict=True))
        columns["average"] = average_of(samples, settings)
        if moments is not None:
            columns["frame_mAP"] = mean_average_precision(moments, weights)[:, 0]
        result["interval"] = {name: interval(one, units.count) for name, one in columns.items()}
        result["resampled"] = columns["average"].round(5).tolist()
    if events is not None and (
        frames := score_frames(named(events), named(labels), videos, labelled)
    ):
        result["frames"] = frames
    return result


def _rows_digest(table: pd.DataFrame) -> str:
    """The same whatever the rows' order, or the digits of their times past a millisecond."""
    times = (1000 * spans(table)).round() + 0.0  # adding zero takes the sign from -0.0
    table = table.assign(start=times[:, 0], end=times[:, 1])
    return digest(sorted(zip(*(table[column].tolist() for column in table), strict=True)))


def _labelled_digest(parts: pd.DataFrame, videos: Durations) -> str | None:
    """None if every video is scored whole, whether or not that was stated."""
    to_the_end = parts["end"] >= parts["video"].map(videos).astype(float).fillna(np.inf)
    parts = parts.assign(end=parts["end"].mask(to_the_end, np.inf))
    partial = parts[(parts["start"] > 0) | ~to_the_end]
    return _rows_digest(partial) if len(partial) else None


def _summary(ranked: dict[str, Ranking], settings: Score) -> dict[str, Any]:
    names = [f"{threshold:g}" for threshold in settings.tiou]
    precisions = np.concatenate([ranking.average_precision() for ranking in ranked.values()])
    return {
        "mAP": dict(zip(names, precisions.mean(0).tolist(), strict=True)),
        "average_mAP": float(average_of(precisions, settings).mean()),
        "average_over": averaged_thresholds(settings),
        "per_class": {
            label: dict(zip(names, row, strict=True))
            for label, row in zip(ranked, precisions.tolist(), strict=True)
        },
    }


def average_of(values: np.ndarray, settings: Score) -> np.ndarray:
    """From (n, thresholds), the mean over the range that the benchmark averages."""
    return values[:, np.isin(settings.tiou, averaged_thresholds(settings))].mean(1)


def average_recall(
    detections: pd.DataFrame, labels: pd.DataFrame, thresholds: list[float]
) -> dict[str, float]:
    """The share of actions that each video's best N detections cover, whatever their class."""
    ranked, actions = best_first(detections), labels[~labels["ignore"]]
    ranked = ranked.assign(place=ranked.groupby("video").cumcount())
    ranked = ranked[ranked["place"] < max(RECALL_BUDGETS)]
    pairs = overlapping(ranked, actions, ["video"])
    places = ranked["place"].to_numpy()[pairs.detection]
    recalls = {}
    for budget in RECALL_BUDGETS:
        best = np.zeros(len(actions))
        np.maximum.at(best, pairs.label[places < budget], pairs.overlap[places < budget])
        recalls[str(budget)] = float((best[:, None] >= thresholds).mean())
    return recalls


def class_averages(result: dict[str, Any]) -> dict[str, float]:
    """Each class's AP, over the thresholds that `average_mAP` covers."""
    names = [f"{threshold:g}" for threshold in result["average_over"]]
    return {
        label: float(np.mean([precisions[name] for name in names]))
        for label, precisions in result["per_class"].items()
    }
