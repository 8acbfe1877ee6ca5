"""95% intervals from resampling the test set's units: its groups, or its videos."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from agt.pipeline.digests import digest

LEAST_UNITS = 3  # the least that covers as well as more do, by benchmarks/intervals.py
MANY_UNITS = 100  # from here, widening would add under 2%


@dataclass(frozen=True)
class Units:
    """What is drawn as one. Videos of a group, such as one animal's, are not independent."""

    of_video: np.ndarray  # each video's unit, numbered from 0
    count: int  # of the units that hold an action; the others say nothing about recall

    @classmethod
    def of(cls, videos: Sequence[str], groups: Mapping[str, str], acted: Iterable[str]) -> Self:
        """A video without a group is a unit by itself. `acted` names those with actions."""
        names = [f"group {groups[v]}" if groups.get(v) else f"video {v}" for v in videos]
        numbers = pd.factorize(pd.Series(names))[0]
        return cls(numbers, len(set(numbers[pd.Index(videos).isin(acted)])))

    def described(self) -> dict[str, Any]:
        """For map.json. Resamplings pair up only between results with the same `grouping`."""
        grouped = self.of_video.max() + 1 < len(self.of_video)
        return {
            "kind": "group" if grouped else "video",
            "count": self.count,
            "grouping": digest(self.of_video.tolist()) if grouped else None,
        }

    def resamplings(self, count: int) -> np.ndarray:
        """(count, videos): how often each video falls in each sample. Always the same draws."""
        units = self.of_video.max() + 1
        drawn = np.random.default_rng(0).multinomial(units, np.full(units, 1 / units), count)
        return drawn[:, self.of_video].astype(float)


def too_few(units: Mapping[str, Any]) -> str | None:
    """Why these units, as `Units.described` gives them, allow no interval."""
    if units["count"] >= LEAST_UNITS:
        return None
    kinds = f"{units['kind']}s"
    return f"an interval needs {LEAST_UNITS} test {kinds} with actions, not {units['count']}"


def interval(samples: np.ndarray, units: int, lowest: float = 0) -> list[float]:
    """The middle 95% of the samples, widened for few units, between `lowest` and 1.

    Resampling n units understates the spread by sqrt((n - 1) / n), and takes it as known where
    Student's t would not. The widening undoes both.
    """
    low, middle, high = np.quantile(samples, [0.025, 0.5, 0.975])
    if units < MANY_UNITS:
        student = special.stdtrit(units - 1, 0.975) / special.ndtri(0.975)
        low, high = middle + student * np.sqrt(units / (units - 1)) * ([low, high] - middle)
    return [float(max(low, lowest)), float(min(high, 1))]
