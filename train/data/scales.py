"""The mean and spread of each column of the training features, by which they are standardised."""

import math
from itertools import pairwise

import numpy as np

from agt.train.data.features import VideoFeatures

MOST_VIDEOS = 200
BLOCK_ROWS = 2048
BORROWED = 0.1  # of the mean variance


def feature_scales(videos: list[VideoFeatures]) -> tuple[np.ndarray, np.ndarray]:
    """A backbone's columns share a unit, so one that hardly varies borrows from the others.

    Imported columns may be pixels, angles and volts, so each has only its own. One that never
    varies has an infinite spread, and is not used.
    """
    moments = []
    for video in videos[:: math.ceil(len(videos) / MOST_VIDEOS)]:
        count = math.ceil(video.info.rows / BLOCK_ROWS)
        cuts = np.linspace(0, video.info.rows, count + 1).astype(int)
        for first, stop in pairwise(cuts.tolist()):
            rows = video.rows(first, stop)
            moments.append((rows.mean(0, dtype=float), rows.var(0, dtype=float)))
    means, variances = map(np.stack, zip(*moments, strict=True))
    mean, variance = means.mean(0), variances.mean(0) + means.var(0)
    spread = np.where(np.sqrt(variance) > 1e-7 * abs(mean), np.sqrt(variance), np.inf)
    backbones = np.repeat([one.get("backbone", "") for one in videos[0].recipes], videos[0].widths)
    for backbone in set(backbones) - {""}:
        own = backbones == backbone
        spread[own] = np.sqrt(variance[own] + BORROWED * variance[own].mean() + 1e-20)
    return mean, spread
