"""What the training labels say of events: which can be at once, and which follow which."""

from collections import Counter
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
    merged,
)
from agt.train.events.exclusion import RARELY, SLOP, learn_exclusion

SLIVER = 0.05  # a gap under this share of the usual label is a late key press,
LATEST = 1.0  # if it is also under so many seconds
OFTEN = 0.2  # a class is repeating if this share of its labels come right after another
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
    solitary: list[int]  # these two are as in Exclusion
    apart: list[list[int]]
    repeating: list[int]  # classes that often follow themselves without a pause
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
        return cls(tracks, **{key: value for key, value in values.items() if key != "tracks"})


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
    duration, usual = float(lengths(parts).sum()), float(lengths(actions).median())
    exclusive, solitary, apart = learn_exclusion(bouts, len(names), duration)
    each = lengths(actions).groupby(actions["label"]).median()
    each = each.reindex(range(len(names)), fill_value=usual).to_numpy()
    taught = np.maximum(counts, seconds // (PIECE * usual)).astype(int)

    def gaps(own: pd.DataFrame) -> pd.DataFrame:
        found = difference(parts, own, ["video"]).assign(label=IDLE)
        return found[lengths(found) > min(SLIVER * usual, LATEST)]

    def covers(left: pd.DataFrame) -> bool:
        return bool(lengths(left).sum() < RARELY * duration)

    tracks = []
    for classes in exclusive:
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
    return Grammar(tracks, solitary, apart, _repeating(actions, each), covers(gaps(bouts)))


def _repeating(actions: pd.DataFrame, usual: np.ndarray) -> list[int]:
    actions = actions.sort_values("start")
    pauses = actions["start"] - actions.groupby(["video", "label"])["end"].shift()
    shares = (pauses < SLOP * usual[actions["label"]]).groupby(actions["label"]).mean()
    return shares.index[shares >= OFTEN].tolist()


def _changes(states: pd.DataFrame, parts: pd.DataFrame) -> list[tuple[int, int, int]]:
    states = intersection(states, parts.assign(part=np.arange(len(parts))), ["video"], ["part"])
    part, label = states.sort_values(["part", "start"])[["part", "label"]].to_numpy().T
    changed = (part[1:] == part[:-1]) & (label[1:] != label[:-1])
    counts = Counter(zip(label[:-1][changed].tolist(), label[1:][changed].tolist(), strict=True))
    return [(*pair, count) for pair, count in counts.items()]
