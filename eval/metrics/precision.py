"""Average precision from ranked hits and misses, for a test set or for resamplings of it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

BLOCK = 1 << 23  # numbers held at a time


@dataclass(frozen=True)
class Ranking:
    """One class's detections, best first. Videos are numbered."""

    videos: np.ndarray  # (detections,)
    hits: np.ndarray  # (thresholds, detections)
    counted: np.ndarray  # (thresholds, detections); False for a miss that the protocol forgives
    instances: np.ndarray  # (videos,), the number of labels in each
    interpolated: bool

    def average_precision(self, weights: np.ndarray | None = None) -> np.ndarray:
        """(samples, thresholds), where `weights` (samples, videos) says how often each was drawn.

        It is NaN for a sample without the class.
        """
        weights = np.ones((1, len(self.instances))) if weights is None else weights
        size = max(1, BLOCK // (int(self.hits.sum(1).max(initial=0)) + 1))
        areas = np.empty((len(weights), len(self.hits)))
        for column, (hits, counted) in enumerate(zip(self.hits, self.counted, strict=True)):
            # Only the precision at each hit matters, so the misses between hits are pooled.
            stretch = (hits.cumsum() - hits)[counted]
            shape = hits.sum() + 1, len(self.instances)
            pooled = sparse.csr_array(
                (np.ones(len(stretch)), (stretch, self.videos[counted])), shape
            )
            for first in range(0, len(weights), size):
                drawn = weights[first : first + size].T
                gained = drawn[self.videos[hits]]
                precision = gained.cumsum(0) / np.maximum((pooled @ drawn)[:-1].cumsum(0), 1)
                if self.interpolated:
                    precision = np.maximum.accumulate(precision[::-1])[::-1]
                areas[first : first + size, column] = (precision * gained).sum(0)
        total = (weights @ self.instances)[:, None]
        return np.divide(areas, total, out=np.full_like(areas, np.nan), where=total > 0)


def mean_average_precision(
    rankings: dict[str, Ranking], weights: np.ndarray | None = None
) -> np.ndarray:
    """(samples, thresholds): the mean over the classes that each sample contains."""
    values = np.stack([ranking.average_precision(weights) for ranking in rankings.values()])
    return np.nansum(values, 0) / np.maximum(np.isfinite(values).sum(0), 1)
