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
from agt.pipeline.detections import is_event

TOUCHING = 0.1
FALSE_KINDS = ("duplicate", "wrong label", "wrong times", "wrong label and times", "background")
MISS_KINDS = ("score too low", "wrong times", "wrong label", "not noticed")
DURATION_BINS = 6


def classify_detections(
    detections: pd.DataFrame, actions: pd.DataFrame, threshold: float
) -> pd.DataFrame:
    """The detections, best first, with `kind`, `event` and the `action` that each hit took."""
    ranked = best_first(detections)
    pairs = overlapping(ranked, actions, ["video", "label"])
    action = match_by_score(pairs, len(ranked), [OVERLAP])[0]
    same, other = _best_overlaps(ranked, actions)[0]
    tests = [action >= 0, same >= OVERLAP, other >= OVERLAP, same >= TOUCHING, other >= TOUCHING]
    kind = np.select(tests, ["hit", *FALSE_KINDS[:-1]], FALSE_KINDS[-1])
    return ranked.assign(action=action, kind=kind, event=is_event(ranked, threshold))


def _best_overlaps(detections: pd.DataFrame, actions: pd.DataFrame) -> list[np.ndarray]:
    """For the detections, then the actions: the best overlap with the same label, and another."""
    pairs = overlapping(detections, actions, ["video"])
    differ = (
        detections["label"].to_numpy()[pairs.detection] != actions["label"].to_numpy()[pairs.label]
    )
    bests = [np.zeros((2, len(detections))), np.zeros((2, len(actions)))]
    for best, rows in zip(bests, (pairs.detection, pairs.label), strict=True):
        np.maximum.at(best, (differ.astype(int), rows), pairs.overlap)
    return bests


def miss_kinds(ranked: pd.DataFrame, actions: pd.DataFrame) -> np.ndarray:
    """For each action, "hit" or why no event at the threshold matches it."""
    events = ranked[ranked["event"]]
    # An event that is right about another action at the same time says nothing about this one.
    same, other = _best_overlaps(events[events["kind"] != "hit"], actions)[1]
    found, low = (np.isin(np.arange(len(actions)), table["action"]) for table in (events, ranked))
    tests = [found, other >= OVERLAP, same >= TOUCHING, low]
    return np.select(tests, ["hit", "wrong label", "wrong times", "score too low"], "not noticed")


def error_table(
    ranked: pd.DataFrame, actions: pd.DataFrame, missed: np.ndarray
) -> list[dict[str, Any]]:
    """Each kind's count at the threshold, and the mAP gained if there were none of it.

    False positives are mended by deleting them; misses, by adding them with the top score.
    """
    videos = sorted({*ranked["video"].unique(), *actions["video"].unique()})

    def mean_ap(table: pd.DataFrame) -> float:
        return float(mean_average_precision(rank_segments(table, actions, videos, [OVERLAP]))[0, 0])

    base, rows = mean_ap(ranked), []
    for kind in FALSE_KINDS:
        wrong = ranked["kind"] == kind
        count = int((wrong & ranked["event"]).sum())
        rows.append(("False positive", kind, count, mean_ap(ranked[~wrong])))
    for kind in MISS_KINDS:
        added = actions[missed == kind].assign(score=np.inf)
        rest = ranked[~ranked["action"].isin(np.flatnonzero(missed == kind))]
        rows.append(("Miss", kind, len(added), mean_ap(pd.concat([added, rest]))))
    return [{"side": s, "kind": k, "count": n, "gain": mended - base} for s, k, n, mended in rows]


def class_table(ranked: pd.DataFrame, actions: pd.DataFrame) -> pd.DataFrame:
    """The numbers of actions, events and hits in each class."""
    events = ranked[ranked["event"]]
    tables = {"actions": actions, "events": events, "hits": events[events["kind"] == "hit"]}
    counts = pd.DataFrame({name: table["label"].value_counts() for name, table in tables.items()})
    return counts.fillna(0).astype(int).sort_index()


def duration_table(
    ranked: pd.DataFrame, actions: pd.DataFrame, missed: np.ndarray
) -> list[dict[str, float]]:
    """By the actions' length: the share found, and the error at the ends of the nearest event."""
    events = ranked[ranked["event"]]
    pairs = overlapping(events, actions, ["video", "label"])
    found, true = (table[["start", "end"]].to_numpy() for table in (events, actions))
    error = np.full(len(actions), np.nan)
    np.fmin.at(error, pairs.label, np.abs(found[pairs.detection] - true[pairs.label]).mean(1))
    lengths = np.maximum(true[:, 1] - true[:, 0], 1e-3)
    bins = np.searchsorted(
        np.quantile(lengths, np.arange(1, DURATION_BINS) / DURATION_BINS), lengths
    )
    table = pd.DataFrame({"length": lengths, "error": error, "found": missed == "hit"})
    groups = table.assign(relative=error / lengths).groupby(bins)
    return groups.agg(
        shortest=("length", "min"),
        longest=("length", "max"),
        actions=("length", "size"),
        found=("found", "mean"),
        error=("error", "mean"),
        relative=("relative", "mean"),
    ).to_dict("records")
