"""What the training labels say of events: which can be at once, and which follow which."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from agt.pipeline.errors import listing
from agt.pipeline.segments import (
    Durations,
    Labelled,
    cut,
    difference,
    intersection,
    labelled_parts,
    lengths,
    meeting,
    merged,
    spans,
)

SLOP = 0.25  # an overlap under this share of the shorter label is a late or early key press
SLIVER = 0.05  # and so is a gap under this share of the usual label
RARELY = 0.01  # of the time: so little overlap, or background, is taken as none
PIECE = 4  # times the usual label: from this length, a label teaches as much as several
IDLE = -1  # in place of a class: none of the track's goes on


@dataclass(frozen=True)
class Track:
    """Classes that exclude each other. A class is its place in the model's labels."""

    classes: list[int]
    counts: list[int]  # of each one's labels, where one far longer than usual counts as several
    lengths: list[float]  # of each one's median label
    usual: float  # and of the track's
    changes: list[tuple[int, int, int]]  # how often one, or IDLE, gave way: (before, after, count)
    covers: bool  # one of them is always going on


@dataclass(frozen=True)
class Grammar:
    tracks: list[Track]  # every class is in one
    together: list[list[int]]  # for each class, those that it can overlap
    covered: bool  # some class is always going on

    def described(self, names: list[str]) -> str:
        lines = [
            f"{'Exactly' if track.covers else 'At most'} one at a time: "
            f"{listing([names[one] for one in track.classes])}."
            for track in self.tracks
        ]
        return "\n".join(lines)

    @classmethod
    def of_plain(cls, values: dict[str, Any]) -> Self:
        tracks = [Track(**track) for track in values["tracks"]]
        return cls(tracks, values["together"], values["covered"])


def learn_grammar(
    labels: pd.DataFrame, durations: Durations, labelled: Labelled, names: list[str]
) -> Grammar:
    """From labelled time only. `names` are the model's classes."""
    parts = labelled_parts(durations, labelled, labels)
    actions = cut(labels[~labels["ignore"] & labels["label"].isin(names)], labelled)
    actions = actions.assign(label=pd.Index(names).get_indexer(actions["label"]))
    bouts = intersection(merged(actions, ["video", "label"]), parts, ["video"])
    counts = np.bincount(actions["label"], minlength=len(names))
    seconds = np.bincount(bouts["label"], lengths(bouts), len(names))
    together, usual = _together(bouts, seconds), float(lengths(actions).median())
    each = lengths(actions).groupby(actions["label"]).median()
    each = each.reindex(range(len(names)), fill_value=usual).to_numpy()
    taught = np.maximum(counts, seconds // (PIECE * usual)).astype(int)

    def gaps(own: pd.DataFrame) -> pd.DataFrame:
        found = difference(parts, own, ["video"]).assign(label=IDLE)
        return found[lengths(found) > SLIVER * usual]

    def covers(left: pd.DataFrame) -> bool:
        return bool(lengths(left).sum() < RARELY * lengths(parts).sum())

    tracks = []
    for classes in _tracks(together, seconds):
        left = gaps(own := bouts[bouts["label"].isin(classes)])
        changes = _changes(pd.concat([own, left]), parts)
        middle = float(np.median(np.repeat(each[classes], counts[classes].clip(1))))
        tracks.append(
            Track(
                classes,
                taught[classes].tolist(),
                each[classes].tolist(),
                middle,
                changes,
                covers(left),
            )
        )
    return Grammar(tracks, together, covers(gaps(bouts)))


def _together(bouts: pd.DataFrame, seconds: np.ndarray) -> list[list[int]]:
    pairs = np.stack(meeting(bouts, bouts, ["video"]))
    starts, ends = spans(bouts)[pairs].transpose(2, 0, 1)
    shared = ends.min(0) - starts.max(0)
    real = shared > SLOP * (ends - starts).min(0)
    totals = pd.Series(shared * real).groupby(list(bouts["label"].to_numpy()[pairs])).sum()
    others = defaultdict(list)
    for (one, other), total in totals.items():
        if one != other and total > RARELY * min(seconds[one], seconds[other]):
            others[one].append(int(other))
    return [others[one] for one in range(len(seconds))]


def _tracks(together: list[list[int]], seconds: np.ndarray) -> list[list[int]]:
    """Greedy colouring: the commonest class first, each in the first track that can take it."""
    tracks: list[set[int]] = []
    for one in np.argsort(-seconds, kind="stable").tolist():
        free = (track for track in tracks if track.isdisjoint(together[one]))
        if (track := next(free, None)) is None:
            tracks.append(track := set())
        track.add(one)
    return [sorted(track) for track in tracks]


def _changes(states: pd.DataFrame, parts: pd.DataFrame) -> list[tuple[int, int, int]]:
    states = intersection(states, parts.assign(part=np.arange(len(parts))), ["video"], ["part"])
    part, label = states.sort_values(["part", "start"])[["part", "label"]].to_numpy().T
    changed = (part[1:] == part[:-1]) & (label[1:] != label[:-1])
    counts = Counter(zip(label[:-1][changed].tolist(), label[1:][changed].tolist(), strict=True))
    return [(*pair, count) for pair, count in counts.items()]
