"""Which classes exclude each other, as far as the training labels can show it."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from agt.pipeline.segments import lengths, meeting, spans

SLOP = 0.25  # an overlap under this share of the shorter label is a late or early key press
RARELY = 0.01  # of the time: so little overlap, or background, is taken as none
OF_CHANCE = 0.1  # unless that overlap is over this share of what chance would give
TELLING = 3  # meetings that chance would have brought: that none came is then no accident


class Exclusion(NamedTuple):
    tracks: list[list[int]]  # of classes that exclude each other; every class is in one
    solitary: list[int]  # classes that overlap nothing, which are all in the first track
    apart: list[list[int]]  # for each class, the others in earlier tracks that it never meets


def learn_exclusion(bouts: pd.DataFrame, classes: int, duration: float) -> Exclusion:
    """Greedy colouring: the commonest class first, each in the first track that can take it.

    Where labels overlap freely, most rare pairs never meet, and that alone does not part them.
    """
    counts = np.bincount(bouts["label"], minlength=classes)
    seconds = np.bincount(bouts["label"], lengths(bouts), classes)
    together = _together(bouts, seconds, duration)
    mixing = np.array([bool(together[one]) for one in range(classes)])

    def meetings(one: int, others: list[int]) -> np.ndarray:
        return (counts[one] * seconds[others] + seconds[one] * counts[others]) / duration

    def fits(one: int, track: list[int]) -> bool:
        if not (mixing[one] and mixing[track].any()):
            return True
        return together[one].isdisjoint(track) and meetings(one, track).sum() >= TELLING

    tracks: list[list[int]] = []
    for one in np.argsort(-seconds, kind="stable").tolist():
        if (track := next((track for track in tracks if fits(one, track)), None)) is None:
            tracks.append(track := [])
        track.append(one)
    apart: list[list[int]] = [[] for _ in range(classes)]
    earlier: list[int] = []
    for track in tracks:
        for one in track:
            telling = np.array(earlier, int)[meetings(one, earlier) >= TELLING]
            apart[one] = sorted(set(telling.tolist()) - together[one])
        earlier += [one for one in track if mixing[one]]
    return Exclusion(list(map(sorted, tracks)), np.flatnonzero(~mixing).tolist(), apart)


def _together(bouts: pd.DataFrame, seconds: np.ndarray, duration: float) -> dict[int, set[int]]:
    pairs = np.stack(meeting(bouts, bouts, ["video"]))
    starts, ends = spans(bouts)[pairs].transpose(2, 0, 1)
    shared = ends.min(0) - starts.max(0)
    real = shared > SLOP * (ends - starts).min(0)
    totals = pd.Series(shared * real).groupby(list(bouts["label"].to_numpy()[pairs])).sum()
    others = defaultdict(set)
    for (one, other), total in totals.items():
        rarer, commoner = sorted((seconds[one], seconds[other]))
        if one != other and total > rarer * min(RARELY, OF_CHANCE * commoner / duration):
            others[one].add(int(other))
    return others
