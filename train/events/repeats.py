"""An action that is done again at once is one bout, but an event for each time."""

import numpy as np

from agt.train.records import Segments

RIVAL = 0.5  # of the best candidate's score in a bout, from which another can be a repeat
SHARED = 0.3  # of the shorter candidate: with more in common, two are one


def split_repeats(bouts: Segments, candidates: Segments, classes: list[int]) -> Segments:
    """Bouts of these classes are cut between the distinct candidates that lie in them."""
    found = [bouts.where(~np.isin(bouts.classes, classes))]
    for label in np.intersect1d(bouts.classes, classes):
        own = candidates.where(candidates.classes == label)
        middles = own.spans.mean(1)
        for (start, end), _, score in zip(*bouts.where(bouts.classes == label), strict=True):
            times = _distinct(own.where((start < middles) & (middles < end)))
            cuts = np.r_[start, (times[:-1, 1] + times[1:, 0]) / 2, end]
            spans = np.c_[cuts[:-1], cuts[1:]]
            found.append(Segments(spans, np.full(len(spans), label), np.full(len(spans), score)))
    return Segments.joined(found)


def _distinct(candidates: Segments) -> np.ndarray:
    """The spans of the best that share little with a better one, in order of time."""
    spans, _, scores = candidates.where(np.argsort(-candidates.scores, kind="stable"))
    kept = np.empty((0, 2))
    for start, end in spans[scores >= RIVAL * scores.max(initial=0)]:
        shared = np.minimum(kept[:, 1], end) - np.maximum(kept[:, 0], start)
        if (shared <= SHARED * np.minimum(np.diff(kept)[:, 0], end - start)).all():
            kept = np.vstack([kept, (start, end)])
    return kept[kept[:, 0].argsort()]
