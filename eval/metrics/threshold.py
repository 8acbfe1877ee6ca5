"""Choosing the score from which a detection counts as an event."""

import numpy as np
import pandas as pd

from agt.eval.metrics.matching import match_by_score, overlapping
from agt.eval.metrics.protocols import best_first
from agt.pipeline.detections import is_event
from agt.pipeline.segments import Labelled, cut

OVERLAP = 0.5  # the tIoU at which an event is right or wrong


def best_threshold(
    detections: pd.DataFrame, labels: pd.DataFrame, *, labelled: Labelled | None = None
) -> float:
    """The score that gives the events their best F1, half-way to the next event's.

    A miss that touches an ignored stretch counts neither way.
    """
    ranked, labels = best_first(detections), cut(labels, labelled)
    # Only a better detection removes another, so one pass serves every threshold.
    events, actions = cut(ranked[is_event(ranked, -np.inf)], labelled), labels[~labels["ignore"]]
    pairs = overlapping(events, actions, ["video", "label"])
    hits = match_by_score(pairs, len(events), [OVERLAP])[0] >= 0
    if not hits.any():
        return 0.5
    counted = np.ones_like(hits)
    forgiven = overlapping(events, labels[labels["ignore"]], ["video"]).detection
    counted[forgiven] = hits[forgiven]
    scores = np.append(events["score"], 0)
    # No threshold falls between equal scores.
    possible = np.append(scores[:-2] > scores[1:-1], True)
    last = int(np.argmax(possible * hits.cumsum() / (counted.cumsum() + len(actions))))
    return float(scores[last : last + 2].mean())
