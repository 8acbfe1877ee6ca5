"""Soft suppression: of overlapping detections of one class, all but the best lose score."""

import heapq

import numpy as np

from agt.pipeline.segments import iou

REACH = 3  # lengths between centres, past which the overlap is under 0.15 and is ignored


def soft_nms(
    segments: np.ndarray, scores: np.ndarray, strength: float, min_score: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the segments (n, 2) and scores that remain, in n log n time."""
    order = np.argsort(segments.sum(1), kind="stable")
    segments, current = segments[order], scores[order]
    centres, lengths = segments.mean(1), segments[:, 1] - segments[:, 0]
    lows = np.searchsorted(centres, centres - REACH * lengths)
    highs = np.searchsorted(centres, centres + REACH * lengths, side="right")
    queue = list(zip((-current).tolist(), range(len(current)), strict=True))
    heapq.heapify(queue)
    kept, kept_scores = [], []
    while queue:
        queued, index = heapq.heappop(queue)
        score = current[index]
        if score < -queued:  # it has lost score since it was queued
            if score >= min_score:
                heapq.heappush(queue, (-score, index))
            continue
        near = slice(lows[index], highs[index])
        overlap = iou(segments[near], segments[index])
        kept.append(segments[index])
        kept_scores.append(score)
        current[near] *= np.exp(-strength * overlap**2)
    return np.reshape(kept, (-1, 2)), np.array(kept_scores)
