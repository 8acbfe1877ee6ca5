"""Arithmetic on stretches of time.

Segments are arrays with (start, end) in their last axis, or tables with `start` and `end`. In a
table, only rows that agree in the columns `by` are on the same clock.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

BLOCK = 1 << 21  # pairs compared at a time
TOUCHING = 1e-6  # seconds; a smaller gap is an error of rounding

Durations = Mapping[str, float | None]
# The parts of each video that somebody labelled, sorted and disjoint; the last end may be inf.
# A video that is absent was labelled whole, and one with no parts not at all.
Labelled = Mapping[str, Sequence[tuple[float, float]]]


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Intersection over union, broadcast over the leading axes. An empty segment overlaps none."""
    shared = np.maximum(np.minimum(a[..., 1], b[..., 1]) - np.maximum(a[..., 0], b[..., 0]), 0)
    union = (a[..., 1] - a[..., 0]) + (b[..., 1] - b[..., 0]) - shared
    return shared / np.maximum(union, 1e-12)


def spans(table: pd.DataFrame) -> np.ndarray:
    """(rows, 2)"""
    return table[["start", "end"]].to_numpy(float)


def lengths(table: pd.DataFrame) -> pd.Series:
    return table["end"] - table["start"]


def meeting(a: pd.DataFrame, b: pd.DataFrame, by: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The row numbers of the pairs in which each starts before the other ends.

    They are in the order of `a`, and then of time. Rows far apart are never compared.
    """
    keys = np.zeros(len(a) + len(b), np.int64)
    for column in by:
        codes, names = pd.factorize(pd.concat([a[column], b[column]]))
        keys = keys * len(names) + codes
    a_keys, b_keys, a_spans, b_spans = keys[: len(a)], keys[len(a) :], spans(a), spans(b)
    order = np.lexsort((b_spans[:, 0], b_keys))
    b_keys, b_spans = b_keys[order], b_spans[order]
    reach = pd.Series(b_spans[:, 1]).groupby(b_keys).cummax().to_numpy()
    firsts = np.searchsorted(_keyed(b_keys, reach), _keyed(a_keys, a_spans[:, 0]), side="right")
    lasts = np.searchsorted(_keyed(b_keys, b_spans[:, 0]), _keyed(a_keys, a_spans[:, 1]))
    counts = np.maximum(lasts - firsts, 0)
    cuts = np.searchsorted(counts.cumsum(), np.arange(BLOCK, counts.sum(), BLOCK))
    in_a, in_b = [], []
    for rows in np.split(np.arange(len(a)), cuts):
        sizes = counts[rows]
        own = np.repeat(rows, sizes)
        other = np.arange(len(own)) + np.repeat(firsts[rows] - sizes.cumsum() + sizes, sizes)
        met = b_spans[other, 1] > a_spans[own, 0]
        in_a.append(own[met])
        in_b.append(order[other[met]])
    return np.concatenate(in_a), np.concatenate(in_b)


def _keyed(keys: np.ndarray, times: np.ndarray) -> np.ndarray:
    """NumPy orders complex numbers by their real parts first, so these sort by key, then time."""
    return np.stack([keys, times], 1, dtype=float).view(complex)[:, 0]


def merged(table: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Rows that overlap or touch become one. Returns `by`, start and end, sorted."""
    keys = list(by)
    table = table[[*keys, "start", "end"]].astype({"start": float, "end": float})
    table = table.sort_values([*keys, "start"], ignore_index=True)
    clock = table.groupby(keys, sort=False).ngroup()
    reach = table["end"].groupby(clock).cummax()
    opens = (clock != clock.shift()) | (table["start"] > reach.shift() + TOUCHING)
    closes = opens.shift(-1, fill_value=True)
    return table[opens].assign(end=reach[closes].to_numpy()).reset_index(drop=True)


def intersection(
    table: pd.DataFrame, parts: pd.DataFrame, by: Sequence[str], carry: Sequence[str] = ()
) -> pd.DataFrame:
    """A piece of each row for every part that it meets, with that part's columns `carry`."""
    rows, part = meeting(table, parts, by)
    own, limits = spans(table)[rows], spans(parts)[part]
    start, end = np.maximum(own[:, 0], limits[:, 0]), np.minimum(own[:, 1], limits[:, 1])
    carried = {column: parts[column].array[part] for column in carry}
    return table.iloc[rows].assign(start=start, end=end, **carried).reset_index(drop=True)


def difference(table: pd.DataFrame, holes: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """What is left of each row outside the holes."""
    keys = list(by)
    # A last hole at infinity closes each clock's last gap, and gives one to a clock without holes.
    closing = table[keys].drop_duplicates().assign(start=np.inf, end=np.inf)
    holes = merged(pd.concat([holes[lengths(holes) > 0], closing]), by)
    after = holes.groupby(keys, sort=False)["end"].shift(fill_value=-np.inf)
    return intersection(table, holes.assign(start=after, end=holes["start"]), by)


def cut(table: pd.DataFrame, labelled: Labelled | None) -> pd.DataFrame:
    """The rows as they would be had each video been cut down to its labelled parts.

    A row that crosses a border ends there, and one that spans a gap gives a piece on each side.
    Times stay on the whole video's clock.
    """
    if not labelled:
        return table.reset_index(drop=True)
    videos = table["video"].unique()
    parts = {video: labelled.get(video, [(-np.inf, np.inf)]) for video in videos}
    return intersection(table, _table(parts), ["video"])


def labelled_parts(
    durations: Durations, labelled: Labelled | None, labels: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The time whose truth is known: labelled, inside its video, and not ignored by `labels`."""
    whole = _table({video: [(0, duration or np.inf)] for video, duration in durations.items()})
    parts = cut(whole, labelled)
    return parts if labels is None else difference(parts, labels[labels["ignore"]], ["video"])


def unlabelled_parts(
    durations: Durations, labelled: Labelled | None, labels: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The rest of each video."""
    known = labelled_parts(durations, labelled, labels)
    return difference(labelled_parts(durations, None), known, ["video"])


def _table(parts: Labelled) -> pd.DataFrame:
    rows = [(video, *part) for video, own in parts.items() for part in own]
    columns = {"video": str, "start": float, "end": float}
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)
