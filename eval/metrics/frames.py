"""Scores by time: how well events agree with labels moment by moment, and bout by bout.

They are what counting frames gives as the frames grow short. Working from the bouts' ends makes
them exact, and their cost independent of the videos' length.
"""

from typing import Any

import numpy as np
import pandas as pd
from rapidfuzz.distance import Levenshtein

from agt.eval.metrics.matching import overlapping
from agt.pipeline.segments import (
    TOUCHING,
    Durations,
    Labelled,
    intersection,
    labelled_parts,
    lengths,
    merged,
    spans,
)

F1_OVERLAPS = (0.1, 0.25, 0.5)
BY_CLASS = ["video", "label"]


def score_frames(
    events: pd.DataFrame,
    labels: pd.DataFrame,
    durations: Durations,
    labelled: Labelled | None = None,
) -> dict[str, Any]:
    """`frames` in map.json. It is empty if no label lies in the time that is scored."""
    parts = labelled_parts(durations, labelled, labels)
    found, true = bouts(events, parts), bouts(labels[~labels["ignore"]], parts)
    if true.empty:
        return {}
    # A video of unknown length ends, for all that is known, with its last label or event.
    endless = np.isinf(parts["end"])
    last = pd.concat([found, true]).groupby("video")["end"].max().reindex(parts["video"]).to_numpy()
    ends = parts["end"].mask(endless, np.fmax(last, parts["start"]))
    seconds = float((ends - parts["start"]).sum())
    classes = class_times(found, true)
    present = classes[classes["labelled_time"] > 0]
    accuracy, kappa = _agreement(found, true, seconds)
    per_class = classes.astype(object).where(classes.notna(), None)
    return {
        "accuracy": accuracy,
        "macro_F1": float(present["F1"].mean()),
        "kappa": kappa,
        "edit": _edit_score(found, true),
        "F1": _segmental_f1(found, true),
        "time_error": float(
            (present["predicted_time"] / present["labelled_time"] - 1).abs().mean()
        ),
        "seconds": seconds,
        "unknown_durations": int(endless.sum()),
        "per_class": per_class.to_dict("index"),
    }


def bouts(table: pd.DataFrame, parts: pd.DataFrame) -> pd.DataFrame:
    """Each class's unbroken stretches within the parts, sorted by video, class and time."""
    inside = intersection(merged(table[lengths(table) > 0], BY_CLASS), parts, ["video"])
    return inside[lengths(inside) > TOUCHING].reset_index(drop=True)


def class_times(found: pd.DataFrame, true: pd.DataFrame) -> pd.DataFrame:
    """From two tables of bouts, each class's precision, recall, F1 and seconds."""
    tables = {"true": true, "found": found, "shared": intersection(found, true, BY_CLASS)}
    times = pd.DataFrame({k: lengths(t).groupby(t["label"]).sum() for k, t in tables.items()})
    times = times.fillna(0).sort_index()
    columns = {
        "precision": times["shared"] / times["found"],
        "recall": times["shared"] / times["true"],
        "F1": 2 * times["shared"] / (times["found"] + times["true"]),
        "labelled_time": times["true"],
        "predicted_time": times["found"],
    }
    return pd.DataFrame(columns)


def _agreement(
    found: pd.DataFrame, true: pd.DataFrame, seconds: float
) -> tuple[float, float | None]:
    """Accuracy and Cohen's kappa, where a moment's category is the set of classes going on."""
    both = pd.concat([found, true])
    # Each class has a random 64-bit mark, and a set is the XOR of its marks: a bout toggles its
    # class's at both ends. Background, the empty set, is 0.
    classes, names = pd.factorize(both["label"])
    marks = np.random.default_rng(0).integers(1, 1 << 63, len(names))[classes].repeat(2)
    times, videos = spans(both).ravel(), pd.factorize(both["video"])[0].repeat(2)
    order = np.lexsort((times, videos))
    is_found = order < 2 * len(found)
    sets = np.stack(
        [np.bitwise_xor.accumulate(marks[order] * side)[:-1] for side in (is_found, ~is_found)]
    )
    # Time in which both are background is what remains, so it is added last, in one piece.
    busy = sets.any(0)
    held = np.diff(times[order])[busy] / seconds
    held, sets = np.append(held, max(1 - held.sum(), 0)), np.pad(sets[:, busy], ((0, 0), (0, 1)))
    accuracy = float(1 - held[sets[0] != sets[1]].sum())
    found_shares, true_shares = (pd.Series(held).groupby(side).sum() for side in sets)
    chance = float((found_shares * true_shares).sum())
    return accuracy, (accuracy - chance) / (1 - chance) if chance < 1 - 1e-9 else None


def _edit_score(found: pd.DataFrame, true: pd.DataFrame) -> float:
    """One less the normalised edit distance between the orders of bouts, as a mean over videos."""
    names = pd.Index(pd.concat([found["label"], true["label"]]).unique())
    orders = []
    for table in (found, true):
        table = table.sort_values(["start", "label"])
        classes = names.get_indexer(table["label"])
        orders.append({v: classes[at].tolist() for v, at in table.groupby("video").indices.items()})
    similarities = [
        Levenshtein.normalized_similarity(orders[0].get(video, []), orders[1].get(video, []))
        for video in sorted(orders[0] | orders[1])
    ]
    return float(np.mean(similarities))


def _segmental_f1(found: pd.DataFrame, true: pd.DataFrame) -> dict[str, float]:
    """Lea et al.'s F1@k: a bout claims the label that it overlaps most, and each counts once."""
    pairs = overlapping(found, true, BY_CLASS)
    overlaps = pairs.overlap.round(9)  # so that frame times in seconds tie as frame numbers do
    order = np.lexsort((pairs.label, -overlaps, pairs.detection))
    best = order[np.unique(pairs.detection[order], return_index=True)[1]]
    claimed = (np.unique(pairs.label[best[overlaps[best] >= k]]) for k in F1_OVERLAPS)
    return {
        f"{k:g}": 2 * len(hits) / (len(found) + len(true))
        for k, hits in zip(F1_OVERLAPS, claimed, strict=True)
    }
