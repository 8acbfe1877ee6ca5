"""Deciding which detections are hits. Work grows with the overlapping pairs, not with all pairs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agt.pipeline.segments import iou, meeting, spans


@dataclass(frozen=True)
class Pairs:
    """Detections and labels that overlap, by their row numbers."""

    detection: np.ndarray
    label: np.ndarray
    overlap: np.ndarray


def overlapping(detections: pd.DataFrame, labels: pd.DataFrame, by: Sequence[str]) -> Pairs:
    """Every overlapping pair that agrees in the columns `by`."""
    detection, label = meeting(detections, labels, by)
    overlap = iou(spans(detections)[detection], spans(labels)[label])
    return Pairs(detection[overlap > 0], label[overlap > 0], overlap[overlap > 0])


def match_by_score(pairs: Pairs, count: int, thresholds: Sequence[float]) -> np.ndarray:
    """ActivityNet: each detection, best first, takes the free label that it overlaps most.

    Detections are numbered best first. Returns each one's label or -1: (thresholds, count).
    """
    order = np.lexsort((-pairs.label, -pairs.overlap, pairs.detection))
    return _greedy(pairs, [order[pairs.overlap[order] >= t] for t in thresholds], count)


def match_by_label(pairs: Pairs, count: int, thresholds: Sequence[float]) -> np.ndarray:
    """The THUMOS14 toolkit: each label, in order, takes the free detection that overlaps most."""
    order = np.lexsort((pairs.detection, -pairs.overlap, pairs.label))
    return _greedy(pairs, [order[pairs.overlap[order] > t] for t in thresholds], count)


def _greedy(pairs: Pairs, orders: list[np.ndarray], count: int) -> np.ndarray:
    matched = np.full((len(orders), count), -1)
    for row, order in zip(matched, orders, strict=True):
        taken: dict[int, int] = {}
        used = set()
        for detection, label in zip(
            pairs.detection[order].tolist(), pairs.label[order].tolist(), strict=True
        ):
            if label not in used and detection not in taken:
                used.add(label)
                taken[detection] = label
        row[list(taken)] = list(taken.values())
    return matched
