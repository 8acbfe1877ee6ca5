"""Choosing the score from which a detection counts as an event."""

import numpy as np
import pandas as pd

from agt.eval.metrics.matching import match_by_score, overlapping
from agt.eval.metrics.protocols import best_first

OVERLAP = 0.5  # the tIoU at which an event is right or wrong


def best_threshold(detections: pd.DataFrame, labels: pd.DataFrame) -> float:
    """The score that gives the best F1, half-way to the next detection's."""
    ranked, actions = best_first(detections), labels[~labels["ignore"]]
    pairs = overlapping(ranked, actions, ["video", "label"])
    hits = match_by_score(pairs, len(ranked), [OVERLAP])[0] >= 0
    if not hits.any():
        return 0.5
    last = int(np.argmax(hits.cumsum() / (np.arange(1, len(hits) + 1) + len(actions))))
    return float(np.append(ranked["score"], 0)[last : last + 2].mean())
