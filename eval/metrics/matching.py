"""Deciding which detections are hits. Work grows with the overlapping pairs, not with all pairs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agt.pipeline.segments import iou

BLOCK = 1 << 21  # pairs compared at a time


@dataclass(frozen=True)
class Pairs:
    """Detections and labels that overlap, by their row numbers."""

    detection: np.ndarray
    label: np.ndarray
    overlap: np.ndarray


def overlapping(detections: pd.DataFrame, labels: pd.DataFrame, by: Sequence[str]) -> Pairs:
    """Every overlapping pair that agrees in the columns `by`."""
    keys = np.zeros(len(labels) + len(detections), np.int64)
    for column in by:
        codes, names = pd.factorize(pd.concat([labels[column], detections[column]]))
        keys = keys * len(names) + codes
    label_keys, found_keys = keys[: len(labels)], keys[len(labels) :]
    order = np.argsort(label_keys, kind="stable")
    firsts = np.searchsorted(label_keys[order], found_keys)
    counts = np.searchsorted(label_keys[order], found_keys, side="right") - firsts
    found, true = (table[["start", "end"]].to_numpy(float) for table in (detections, labels))
    cuts = np.searchsorted(counts.cumsum(), np.arange(BLOCK, counts.sum(), BLOCK))
    parts = []
    for rows in np.split(np.arange(len(detections)), cuts):
        sizes = counts[rows]
        detection = np.repeat(rows, sizes)
        label = order[
            np.arange(len(detection)) + np.repeat(firsts[rows] - sizes.cumsum() + sizes, sizes)
        ]
        overlap = iou(found[detection], true[label])
        parts.append((detection[overlap > 0], label[overlap > 0], overlap[overlap > 0]))
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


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
