"""How likely each class is at each node of a video, by the per-frame head and by the queries."""

import math

import numpy as np

from agt.train.data.timeline import Window
from agt.train.records import Segments

EVEN_SCORE = 0.25  # at which a detection says that something is as likely to go on as not
UNFAMILIAR = 0.6  # or this share of the threshold, for a model whose scores are all low
FAINT = 0.12  # of that score, from which a detection has a vote
SHARP = 4  # the odds that something goes on are this power of the best vote
TINY = 1e-30


class Evidence:
    def __init__(self, duration: float, unit: float, classes: int, threshold: float) -> None:
        """`threshold` is the score that best told actions from the rest on known videos."""
        self.even = min(EVEN_SCORE, UNFAMILIAR * threshold)
        self.faint = FAINT * self.even
        self.duration, self.unit, nodes = duration, unit, max(1, math.ceil(duration / unit))
        self.head = np.zeros((nodes, classes + 1), np.float32)  # weighted sums; background is last
        self.weights, self.total = np.zeros((2, nodes), np.float32)  # the latter, of all classes
        self.votes = np.zeros((nodes, classes), np.float32)

    def add_head(self, window: Window, chances: np.ndarray) -> None:
        """One window's (nodes, classes + 1), which counts most at its middle."""
        first, last = window.seconds(np.array([-2, len(chances) + 2])) / self.unit
        nodes = np.arange(max(0, int(first)), min(len(self.head), math.ceil(last)))
        places = window.positions((nodes + 0.5) * self.unit)
        weights = np.maximum(np.minimum(places, len(chances) - places), 0.01)
        self.head[nodes] += (weighted := weights[:, None] * resampled(chances, places))
        self.total[nodes] += weighted[:, :-1].sum(1)
        self.weights[nodes] += weights

    def add_votes(self, found: Segments) -> None:
        """A class's vote at a node is the best score of its detections there."""
        for span, label, score in zip(*found.where(found.scores > self.faint), strict=True):
            start, end = span / self.unit
            nodes = np.arange(int(start), min(math.ceil(end), len(self.votes)))
            inside = np.minimum(nodes + 1, end) - np.maximum(nodes, start)
            self.votes[nodes, label] = np.maximum(self.votes[nodes, label], score * inside)

    def let_head_vote(self, classes: list[int]) -> None:
        """For classes that no query can span: the votes that say what the head does."""
        chances = self.head[:, classes] / self.weights[:, None].clip(TINY)
        self.votes[:, classes] = self.even * (chances / (1 - chances).clip(1e-3)) ** (1 / SHARP)

    def shares(self, track: list[int]) -> np.ndarray:
        """(nodes, the track's classes and then none of them), as the mean of the two opinions.

        Each node's add up to 1. Where an unfamiliar video lowers every class's score, the best
        of them still wins, unless the head sees background.
        """
        own, background = self.head[:, track], self.head[:, -1]
        others = self.total - own.sum(1)
        head = np.c_[own, np.maximum(background, np.minimum(self.weights - own.sum(1), others))]
        votes = self.votes[:, track] ** 2 + self.faint**2 / len(track)
        best = self.votes[:, track].max(1, keepdims=True) ** SHARP
        busy = best / (best + self.even**SHARP)
        return (normalised(head) + np.c_[busy * normalised(votes), 1 - busy]) / 2


def normalised(values: np.ndarray) -> np.ndarray:
    return values / values.sum(1, keepdims=True).clip(TINY)


def resampled(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(nodes, columns) at other positions, where node i lies at i + 0.5."""
    places = (places - 0.5).clip(0, len(values) - 1)
    before = places.astype(int)
    share = (places - before).astype(np.float32)[:, None]
    return values[before] * (1 - share) + values[np.ceil(places).astype(int)] * share
