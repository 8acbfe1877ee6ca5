"""Time budgets: how long, how often and how soon each class occurs."""

from collections.abc import Iterable, Mapping
from typing import Literal

import numpy as np
import pandas as pd

from agt.pipeline.errors import UserError, listing
from agt.pipeline.segments import (
    TOUCHING,
    Durations,
    Labelled,
    intersection,
    labelled_parts,
    lengths,
    merged,
)

MOST_ROWS = 20_000_000
MEASURES = ["observed", "time", "share", "bouts", "mean_bout", "latency"]


def summarise(
    events: pd.DataFrame,
    durations: Durations | None = None,
    *,
    groups: Mapping[str, str] | None = None,
    classes: Iterable[str] = (),
    bin_seconds: float | None = None,
    labelled: Labelled | None = None,
    by: Literal["video", "group"] = "video",
) -> pd.DataFrame:
    """A row for every video (or group), time bin and class, with `MEASURES` in seconds.

    A bout is an unbroken stretch of one class. Its time is shared among the bins that it covers;
    its count, length and latency belong to the bin in which it starts. What does not exist is NaN.
    `labelled` is for people's labels, which say nothing about the rest of a video.
    """
    if bin_seconds is not None and not 0 < bin_seconds < np.inf:
        raise UserError(f"A bin must be a number of seconds above 0, not {bin_seconds:g}.")
    events = events[~events["ignore"]] if "ignore" in events else events
    durations = dict.fromkeys(sorted(events["video"].unique())) | dict(durations or {})
    names = sorted({*classes, *events["label"].unique()})
    late = events["start"] > events["video"].map(durations).astype(float)
    if late.any():
        raise UserError(
            f"Events start after the end of {listing(events['video'][late].unique())}. "
            "Are the times and the durations both in seconds?"
        )
    parts = labelled_parts(durations, labelled)
    bouts = intersection(merged(events, ["video", "label"]), _closed(parts), ["video"])
    bins = _bins(parts, bouts, bin_seconds, len(names))
    table = _totals(bouts, bins, parts, names)
    where = ["video", "group"] if groups else ["video"]
    table["group"] = table["video"].map(lambda video: (groups or {}).get(video) or "")
    when = ["bin_start", "bin_end"] if bin_seconds else []
    if by == "group":
        table, where = _pooled(table), ["group", "videos"]
    table["share"] = table["time"] / table["observed"]
    table["mean_bout"] = table["bout_time"] / table["bouts"]
    table = table[[*where, *when, "label", *MEASURES]]
    return table.round(dict.fromkeys([*when, *MEASURES], 3) | {"share": 6})


def _closed(parts: pd.DataFrame) -> pd.DataFrame:
    """A little wider, to hold an event without length that lies on a border."""
    return parts.assign(
        start=np.nextafter(parts["start"], -1), end=np.nextafter(parts["end"], np.inf)
    )


def _bins(
    parts: pd.DataFrame, bouts: pd.DataFrame, width: float | None, classes: int
) -> pd.DataFrame:
    """video, start and end. Bins run to a video's end or, if that is unknown, to its last event."""
    ends = parts.groupby("video")["end"].max()
    if width is None:
        return ends.reset_index().assign(start=0.0)
    last = bouts.groupby("video")[["start", "end"]].max().reindex(ends.index, fill_value=0)
    reach = ends.mask(np.isinf(ends), np.maximum(last["end"], last["start"] + 2 * TOUCHING))
    counts = np.ceil((reach - TOUCHING) / width).clip(lower=1)
    if counts.sum() * classes > MOST_ROWS:
        raise UserError(
            f"Bins of {width:g} s would give {counts.sum() * classes:,.0f} rows. Use longer ones."
        )
    bins = ends.repeat(counts.astype(int)).reset_index()
    number = bins.groupby("video").cumcount()
    # Rounded, so that three bins of 0.1 s end where an event at 0.3 s starts.
    start, end = ((width * (number + step)).round(9).astype(float) for step in (0, 1))
    return bins.assign(start=start, end=np.minimum(end, bins["end"]))


def _totals(
    bouts: pd.DataFrame, bins: pd.DataFrame, parts: pd.DataFrame, classes: list[str]
) -> pd.DataFrame:
    """A row for each bin and class, of the sums from which the measures follow."""
    bins = bins.assign(bin=bins.index)
    watched = intersection(bins, parts, ["video"])
    cells = bins.rename(columns={"start": "bin_start", "end": "bin_end"}).assign(
        observed=lengths(watched).groupby(watched["bin"]).sum(),
        opening=watched.groupby("bin")["start"].min(),
    )
    cells = cells.dropna(subset="observed").replace({"observed": {np.inf: np.nan}})
    cells = cells.merge(pd.DataFrame({"label": classes}, dtype=str), how="cross")
    pieces = intersection(bouts, bins, ["video"], carry=["bin"])
    onsets = pd.merge_asof(
        bouts.assign(start=bouts["start"].clip(lower=0)).sort_values("start"),
        bins[["video", "start", "bin"]].sort_values("start"),
        on="start",
        by="video",
    )
    key = ["bin", "label"]
    time = pieces.assign(time=lengths(pieces)).groupby(key)["time"].sum()
    begun = onsets.assign(length=lengths(onsets)).groupby(key)
    counts = begun.agg(bouts=("start", "size"), bout_time=("length", "sum"), first=("start", "min"))
    cells = cells.join(time, on=key).join(counts, on=key)
    cells = cells.fillna({"time": 0, "bouts": 0, "bout_time": 0}).astype({"bouts": int})
    return cells.assign(latency=(cells["first"] - cells["opening"]).clip(lower=0))


def _pooled(table: pd.DataFrame) -> pd.DataFrame:
    """Each group's videos together. Latency is the mean over those in which the class occurs."""
    if len(loose := table["video"][table["group"] == ""].unique()):
        raise UserError(
            f"No group is known for {listing(loose)}. The group column of videos.csv gives it."
        )
    cells = table.groupby(["group", "bin_start", "label"])
    pooled = cells[["observed", "time", "bouts", "bout_time"]].sum()
    return pooled.assign(
        videos=cells.size(),
        bin_end=cells["bin_end"].max(),
        observed=pooled["observed"].where(cells["observed"].count() == cells.size()),
        latency=cells["latency"].mean(),
    ).reset_index()
