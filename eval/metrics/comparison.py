"""Whether two results really differ, judged resampling by resampling."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agt.eval.metrics.bootstrap import interval, too_few
from agt.pipeline.errors import UserError

# Release 0.1 wrote no `labelled_time`, which reads as it should: its videos were scored whole.
ALIKE = {
    "protocol": "protocols",
    "average_over": "tIoU thresholds",
    "videos": "videos",
    "test_set": "videos",
    "labelled_time": "labelled time",
    "instances": "labels",
}
Results = Sequence[dict[str, Any]]  # map.json for each seed of one kind of run


def compare(first: Results, second: Results) -> dict[str, Any]:
    """The second's mean average mAP less the first's. Without `interval`, `no_interval` says why.

    `same_labels` is False if a result is from release 0.1, which recorded only the labels' number
    and classes.
    """
    every = [*first, *second]
    unlike = [
        what for key, what in ALIKE.items() if any(r.get(key) != every[0].get(key) for r in every)
    ]
    digests = [result["labels"] for result in every if "labels" in result]
    if len(set(digests)) > 1 or len({frozenset(result["per_class"]) for result in every}) > 1:
        unlike.append("labels")
    if unlike:
        raise UserError(
            f"The results cannot be compared: they were scored with different {unlike[0]}. "
            "Score both sets of detections alike, with `agt score -o`."
        )
    found = {
        "difference": float(mean_of(second, "average_mAP") - mean_of(first, "average_mAP")),
        "same_labels": len(digests) == len(every),
    }
    if reason := _why_no_interval(every):
        return found | {"interval": None, "differ": False, "no_interval": reason}
    differences = mean_of(second, "resampled") - mean_of(first, "resampled")
    low, high = interval(differences, min(units_of(r)["count"] for r in every), lowest=-1)
    return found | {"interval": [low, high], "differ": low > 0 or high < 0, "no_interval": None}


def _why_no_interval(results: Results) -> str | None:
    units = [units_of(result) for result in results]
    if reason := too_few(min(units, key=lambda one: one["count"])):
        return reason
    if len({one["grouping"] for one in units}) > 1:
        return "their videos were resampled in different groups, so score both again"
    counts = {len(result.get("resampled", [])) for result in results}
    if 0 in counts or len(counts) > 1:
        return "an interval needs the same score.bootstrap in both, above 0"
    return None


def units_of(result: dict[str, Any]) -> dict[str, Any]:
    """Release 0.1 always resampled videos."""
    return result.get("units", {"kind": "video", "count": result["videos"], "grouping": None})


def mean_of(results: Results, key: str) -> np.ndarray:
    return np.mean([result[key] for result in results], 0)
