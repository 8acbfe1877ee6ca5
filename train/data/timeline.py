"""The only place that converts between seconds, rows, and the positions that a model uses."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from agt.train.data.features import VideoFeatures


@dataclass(frozen=True)
class Window:
    """A stretch of video in a model's units: position p is at `start + p * unit` seconds.

    The default recipe's unit is a node, so node i spans positions i to i + 1. The paper's unit
    is the whole video.
    """

    start: float
    unit: float

    def positions(self, seconds: np.ndarray) -> np.ndarray:
        return (seconds - self.start) / self.unit

    def seconds(self, positions: np.ndarray) -> np.ndarray:
        return self.start + positions * self.unit


def node_count(video: VideoFeatures, window: Window, most: int) -> int:
    """How many nodes fit before the video's end."""
    return min(most, max(1, math.ceil((video.info.duration - window.start) / window.unit - 0.5)))


def node_features(video: VideoFeatures, window: Window, nodes: int) -> np.ndarray:
    """(nodes, width): the mean of the rows under each node, or between the two nearest."""
    info = video.info
    middles = window.seconds(np.arange(nodes) + 0.5)
    # A row describes the middle of its span, so in these units row i lies at i + 0.5.
    centres = np.clip((middles - info.window / 2) / info.stride + 0.5, 0.5, info.rows - 0.5)
    half = max(window.unit / info.stride, 1.0) / 2
    low, high = (centres - half)[:, None], (centres + half)[:, None]
    rows = np.floor(low).astype(int) + np.arange(math.ceil(2 * half) + 1)
    weights = np.maximum(np.minimum(rows + 1, high) - np.maximum(rows, low), 0) / (2 * half)
    rows = rows.clip(0, info.rows - 1)
    first, stop = int(rows.min()), int(rows.max()) + 1
    starts = np.arange(nodes + 1) * rows.shape[1]
    pooling = sparse.csr_array((weights.astype(np.float32).ravel(), rows.ravel() - first, starts))
    return pooling @ video.rows(first, stop)
