"""Scoring detections: the contents of map.json."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from agt.eval.metrics.matching import overlapping
from agt.eval.metrics.precision import Ranking, mean_average_precision, resamplings
from agt.eval.metrics.protocols import best_first, epic_task, rank_frames, rank_segments
from agt.pipeline.digests import digest
from agt.pipeline.errors import UserError
from agt.pipeline.settings.score import Score

RECALL_BUDGETS = (1, 10, 50, 100, 200)  # detections for each video
Durations = Mapping[str, float | None]  # of every video that is scored


def averaged_thresholds(settings: Score) -> list[float]:
    """Those inside the range to average over, or all of them if none is."""
    low, high = settings.average
    return [t for t in settings.tiou if low <= t <= high] or list(settings.tiou)


def rankings(
    detections: pd.DataFrame, labels: pd.DataFrame, videos: Durations, settings: Score
) -> dict[str, Ranking]:
    if labels["ignore"].all():
        raise UserError("There are no labels to score against.")
    if settings.protocol == "epic100":
        detections, labels = epic_task(detections, "action"), epic_task(labels, "action")
    toolkit = settings.protocol == "thumos14-toolkit"
    return rank_segments(detections, labels, list(videos), settings.tiou, toolkit)


def score_detections(
    detections: pd.DataFrame, labels: pd.DataFrame, videos: Durations, settings: Score
) -> dict[str, Any]:
    """Detections and labels must lie in `videos`."""
    videos = dict(sorted(videos.items()))
    ranked = rankings(detections, labels, videos, settings)
    result = _summary(ranked, settings)
    result |= {
        "protocol": settings.protocol,
        "videos": len(videos),
        "instances": int((~labels["ignore"]).sum()),
        "test_set": digest(list(videos)),
        "detections": len(detections),
        "average_recall": average_recall(detections, labels, averaged_thresholds(settings)),
    }
    if settings.bootstrap:
        samples = mean_average_precision(ranked, resamplings(len(videos), settings.bootstrap))
        columns = dict(zip(result["mAP"], samples.T, strict=True))
        columns["average"] = average_of(samples, settings)
        result["interval"] = {name: interval(values) for name, values in columns.items()}
        result["resampled"] = columns["average"].round(5).tolist()
    if settings.protocol == "epic100":
        result["tasks"] = {"action": {key: result[key] for key in ("mAP", "average_mAP")}}
        for task in ("verb", "noun"):
            tables = epic_task(detections, task), epic_task(labels, task)
            result["tasks"][task] = _summary(
                rank_segments(*tables, list(videos), settings.tiou), settings
            )
    if settings.protocol == "charades-localize":
        frames = rank_frames(detections, labels, videos)
        result["frame_mAP"] = float(mean_average_precision(frames)[0, 0])
        if settings.bootstrap:
            weights = resamplings(len(videos), settings.bootstrap)
            result["interval"]["frame_mAP"] = interval(mean_average_precision(frames, weights))
    return result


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


def interval(samples: np.ndarray) -> list[float]:
    return np.quantile(samples, [0.025, 0.975]).tolist()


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
