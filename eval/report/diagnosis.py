"""Why detections are wrong, and what mending each kind of error would gain.

The kinds follow Alwassel et al., "Diagnosing Error in Temporal Action Detectors" (2018).
"""

from typing import Any

import numpy as np
import pandas as pd

from agt.eval.metrics.matching import match_by_score, overlapping
from agt.eval.metrics.precision import mean_average_precision
from agt.eval.metrics.protocols import best_first, rank_segments
from agt.eval.metrics.threshold import OVERLAP
from agt.pipeline.segments import difference, intersection, lengths, merged, spans

TOUCHING = 0.1
# Each kind, and what the report says of it.
FALSE_KINDS = {
    "duplicate": "a second event for an action already found",
    "wrong label": "it fits an action of another class",
    "wrong times": "it overlaps an action of its class, but too little",
    "wrong label and times": "it partly overlaps an action of another class",
    "background": "it overlaps next to nothing that is labelled",
}
MISS_KINDS = {
    "wrong label": "most of it was given another class",
    "wrong times": "an event of its class overlaps it, but too little",
    "score too low": "a candidate fits it, but did not become an event",
    "wrong label and times": "part of it was given another class",
    "not noticed": "none of these",
}
DURATION_BINS = 6


def classify_detections(detections: pd.DataFrame, actions: pd.DataFrame) -> pd.DataFrame:
    """Candidates or events, best first, with their `kind` and the `action` that each hit took."""
    ranked = best_first(detections)
    pairs = overlapping(ranked, actions, ["video", "label"])
    action = match_by_score(pairs, len(ranked), [OVERLAP])[0]
    same, other = _best_overlaps(ranked, actions)
    tests = [action >= 0, same >= OVERLAP, other >= OVERLAP, same >= TOUCHING, other >= TOUCHING]
    *kinds, otherwise = "hit", *FALSE_KINDS
    return ranked.assign(action=action, kind=np.select(tests, kinds, otherwise))


def _best_overlaps(own: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """(2, own rows): the best overlap with one of the same label, and with one of another."""
    pairs = overlapping(own, others, ["video"])
    differ = own["label"].to_numpy()[pairs.detection] != others["label"].to_numpy()[pairs.label]
    best = np.zeros((2, len(own)))
    np.maximum.at(best, (differ.astype(int), pairs.detection), pairs.overlap)
    return best


def miss_kinds(ranked: pd.DataFrame, events: pd.DataFrame, actions: pd.DataFrame) -> np.ndarray:
    """For each action, "hit" or why no event matches it. The other two tables are classified."""
    numbers = np.arange(len(actions))
    found, low = (np.isin(numbers, table["action"]) for table in (events, ranked))
    same = _best_overlaps(actions, events)[0]
    # By time, since a long event can swallow a short action that it hardly overlaps by IoU. Where
    # an event is right about another action at the same time, it says nothing about this one.
    by_class = ["video", "label"]
    wrong = merged(difference(events, actions, by_class), ["video"])
    lost = difference(actions.assign(number=numbers), events, by_class)
    misnamed = intersection(lost, wrong, ["video"])
    seconds = np.bincount(misnamed["number"], lengths(misnamed), len(actions))
    other = seconds / np.maximum(lengths(actions), 1e-9)
    tests = [found, other > OVERLAP, same > 0, low, other >= TOUCHING]
    *kinds, otherwise = "hit", *MISS_KINDS
    return np.select(tests, kinds, otherwise)


def error_table(
    ranked: pd.DataFrame, events: pd.DataFrame, actions: pd.DataFrame, missed: np.ndarray
) -> list[dict[str, Any]]:
    """Each kind's count among the events, and the mAP gained if no candidate were of it.

    False positives are mended by deleting them; misses, by adding them with the top score.
    """
    videos = sorted({*ranked["video"].unique(), *actions["video"].unique()})

    def mean_ap(table: pd.DataFrame) -> float:
        return float(mean_average_precision(rank_segments(table, actions, videos, [OVERLAP]))[0, 0])

    def row(side: str, kind: str, meaning: str, count: int, mended: pd.DataFrame) -> dict[str, Any]:
        gain = mean_ap(mended) - base
        return {"side": side, "kind": kind, "meaning": meaning, "count": count, "gain": gain}

    base, rows = mean_ap(ranked), []
    for kind, meaning in FALSE_KINDS.items():
        count = int((events["kind"] == kind).sum())
        rows.append(row("false", kind, meaning, count, ranked[ranked["kind"] != kind]))
    for kind, meaning in MISS_KINDS.items():
        added = actions[missed == kind].assign(score=np.inf)
        rest = ranked[~ranked["action"].isin(np.flatnonzero(missed == kind))]
        rows.append(row("miss", kind, meaning, len(added), pd.concat([added, rest])))
    return rows


def class_table(events: pd.DataFrame, actions: pd.DataFrame) -> pd.DataFrame:
    """The numbers of actions, events and hits in each class."""
    tables = {"actions": actions, "events": events, "hits": events[events["kind"] == "hit"]}
    counts = pd.DataFrame({name: table["label"].value_counts() for name, table in tables.items()})
    return counts.fillna(0).astype(int).sort_index()


def duration_table(
    events: pd.DataFrame, actions: pd.DataFrame, missed: np.ndarray
) -> list[dict[str, float]]:
    """By the actions' length: the share found, and the error at the ends of the nearest event."""
    pairs = overlapping(events, actions, ["video", "label"])
    found, true = spans(events), spans(actions)
    error = np.full(len(actions), np.nan)
    np.fmin.at(error, pairs.label, np.abs(found[pairs.detection] - true[pairs.label]).mean(1))
    length = np.maximum(true[:, 1] - true[:, 0], 1e-3)
    bins = np.searchsorted(np.quantile(length, np.arange(1, DURATION_BINS) / DURATION_BINS), length)
    table = pd.DataFrame({"length": length, "error": error, "found": missed == "hit"})
    groups = table.assign(relative=error / length).groupby(bins)
    return groups.agg(
        shortest=("length", "min"),
        longest=("length", "max"),
        actions=("length", "size"),
        found=("found", "mean"),
        error=("error", "mean"),
        relative=("relative", "mean"),
    ).to_dict("records")
