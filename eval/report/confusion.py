"""Where each class's labelled time went: the confusion matrix."""

from typing import Any

import numpy as np
import pandas as pd

from agt.pipeline.segments import difference, intersection, lengths, merged

MOST_CLASSES = 20
PAIR = ["label", "predicted"]
NOTHING = ""  # background; no class can have this name
SLIP = 0.02  # of a class's time; labels that overlap less than this were meant not to


def confusion_matrix(found: pd.DataFrame, true: pd.DataFrame, seconds: float) -> dict[str, Any]:
    """From two tables of bouts over `seconds` of video, the matrix for the page.

    It holds the `classes` with the most wrong time, the `seconds` for which each was predicted as
    each, and their labelled `totals`.
    """
    cells = _confused_time(found, true, seconds)
    labelled, predicted = (cells.index.get_level_values(level) for level in (0, 1))
    wrong = cells.where(labelled != predicted, 0)
    blame = wrong.groupby(labelled).sum().add(wrong.groupby(predicted).sum(), fill_value=0)
    names = [*sorted(blame.drop(NOTHING).nlargest(MOST_CLASSES).index), NOTHING]
    shown = cells[labelled.isin(names) & predicted.isin(names)].unstack(fill_value=0)
    totals = lengths(true).groupby(true["label"]).sum().reindex(names[:-1], fill_value=0)
    return {
        "classes": names,
        "seconds": shown.reindex(names, columns=names, fill_value=0).round(2).to_numpy().tolist(),
        "totals": [round(float(total), 2) for total in (*totals, cells[NOTHING].sum())],
        "left_out": len(blame) - len(names),
    }


def _confused_time(found: pd.DataFrame, true: pd.DataFrame, seconds: float) -> pd.Series:
    """The time by labelled and predicted class.

    Classes may overlap, so a false class is charged to one that is missed at that moment; failing
    that, to one that is going on and that it never accompanies; failing that, to `NOTHING`.
    """
    by_class, by_video = ["video", "label"], ["video"]
    missed, right = difference(true, found, by_class), intersection(true, found, by_class)
    false = difference(found, true, by_class).rename(columns={"label": "predicted"})
    extra = difference(false, missed, by_video)
    doubled = intersection(right, extra, by_video, carry=["predicted"])
    doubled = doubled[~pd.MultiIndex.from_frame(doubled[PAIR]).isin(_companions(true))]
    pieces = pd.concat(
        [
            right.assign(predicted=right["label"]),
            intersection(missed, false, by_video, carry=["predicted"]),
            doubled,
            difference(missed, false, by_video).assign(predicted=NOTHING),
            difference(extra, doubled, ["video", "predicted"]).assign(label=NOTHING),
        ],
        ignore_index=True,
    )
    cells = _by_pair(pieces)
    cells[NOTHING, NOTHING] = max(seconds - lengths(merged(pieces, by_video)).sum(), 0)
    return cells.sort_index()


def _companions(true: pd.DataFrame) -> pd.Index:
    """The pairs of classes that are labelled at the same time."""
    others = true.rename(columns={"label": "predicted"})
    shared = _by_pair(intersection(true, others, ["video"], carry=["predicted"]))
    own = [
        shared.groupby(level=name).transform("max") for name in PAIR
    ]  # each shares all with itself
    return shared.index[shared > SLIP * np.minimum(*own)]


def _by_pair(pieces: pd.DataFrame) -> pd.Series:
    return pieces.assign(seconds=lengths(pieces)).groupby(PAIR)["seconds"].sum()
