"""Whether two results really differ, judged resampling by resampling."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agt.eval.metrics.scoring import interval
from agt.pipeline.errors import UserError

ALIKE = ("protocol", "average_over", "videos", "instances", "test_set")
Results = Sequence[dict[str, Any]]  # map.json for each seed of one kind of run


def compare(first: Results, second: Results) -> dict[str, Any]:
    """The second's mean average mAP less the first's."""
    every = [*first, *second]
    for key in ALIKE:
        if any(result.get(key) != every[0].get(key) for result in every):
            raise UserError(f"The two results cannot be compared: they differ in {key}.")
    counts = {len(result.get("resampled", [])) for result in every}
    if 0 in counts or len(counts) > 1:
        raise UserError("To be compared, results need the same score.bootstrap, above 0.")
    low, high = interval(mean_of(second, "resampled") - mean_of(first, "resampled"))
    difference = float(mean_of(second, "average_mAP") - mean_of(first, "average_mAP"))
    return {"difference": difference, "interval": [low, high], "differ": low > 0 or high < 0}


def mean_of(results: Results, key: str) -> np.ndarray:
    return np.mean([result[key] for result in results], 0)
