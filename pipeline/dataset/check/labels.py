"""Checking the labels' times against their videos, and against the time said to be labelled."""

import math

import pandas as pd

from agt.pipeline.dataset.load import OVERRUN, SPLITS, Dataset
from agt.pipeline.errors import listing
from agt.pipeline.segments import cut, merged

STATE_IT = (
    "Say in videos.csv how far each was labelled, in a column labelled_end; an empty cell is the "
    "whole video"
)


def check_labels(dataset: Dataset) -> None:
    problems = dataset.problems
    durations = pd.Series({video.name: video.duration for video in dataset.videos}, dtype=float)
    _check_ends(dataset, durations)
    labelled = {v.name: v.labelled for v in dataset.videos if v.labelled is not None}
    inside = cut(dataset.labels.assign(row=dataset.labels.index), labelled)["row"]
    problems.count(
        "labels outside the labelled time, not used", list(dataset.labels["where"].drop(inside))
    )
    for video in dataset.videos:
        if video.labelled and video.duration and video.labelled[-1][0] >= video.duration:
            problems.error(
                video.path,
                f"it ends at {video.duration:.1f} s, before its labelled_start of "
                f"{video.labelled[-1][0]:g}. Times are in seconds",
            )
    ends = pd.Series({name: parts[-1][1] for name, parts in labelled.items() if parts}, dtype=float)
    if (far := (ends / durations.reindex(ends.index))[ends < math.inf] > 2).mean() > 0.5:
        problems.error(
            "videos.csv",
            f"labelled_end is far past the end of {listing(far.index[far], 3)}. It is in seconds, "
            "not frames; leave it empty for the whole video",
        )
    used = [video.name for video in dataset.videos if video.split in SPLITS]
    silent = sorted(set(used) - set(dataset.labels["video"].unique()))
    problems.count("videos with no actions", silent)
    problems.count(
        "unlabelled videos, only predicted", [v.name for v in dataset.split("unlabelled")]
    )
    if dataset.published or problems.errors:
        return
    assumed = [name for name in used if name not in labelled]  # to be labelled whole
    if len(unsure := set(silent) & set(assumed)) > max(len(used) / 2, 2):
        problems.error(
            dataset.folder,
            f"{len(unsure)} of {len(used)} videos have no labels ({listing(sorted(unsure), 3)}), "
            "and would be learned as if nothing happened in them. Give those that nobody has "
            f"labelled the split unlabelled. If they were labelled: {STATE_IT.lower()}",
        )
    _check_early_stops(dataset, durations.reindex(assumed))


def _check_ends(dataset: Dataset, durations: pd.Series) -> None:
    labels, problems = dataset.labels, dataset.problems
    lengths = labels["video"].map(durations).astype(float)
    outside, over = labels["start"] >= lengths, labels["end"] > lengths + OVERRUN
    late, named = labels[outside], set()
    files = labels["where"].str.rpartition(", ")[0] if len(late) else labels["where"]
    for file, rows in late.groupby(files[outside]):
        ratio = (rows["end"] / lengths[rows.index]).max()
        if len(rows) > max(1, (files == file).sum() / 2) and ratio > 3:
            unit = "milliseconds" if ratio > 150 else "frames"
            named |= set(rows["video"])
            problems.error(
                rows["where"].iloc[0],
                f"this and {len(rows) - 1} more labels start after their video ends, up to "
                f"{ratio:.0f} times its length. They look like {unit}: set labels.unit",
            )
    counts = labels["video"].value_counts()
    for video, rows in late.groupby("video") if not dataset.published else ():
        if video not in named and len(rows) >= max(2, counts[video] / 4):
            problems.error(
                rows["where"].iloc[0],
                f"{len(rows)} of the {counts[video]} labels of {video} start after it ends, at "
                f"{durations[video]:.1f} s. Are they on another clock, or is the video cut short?",
            )
    kept = "scored as published" if dataset.published else None
    problems.count(
        f"labels that start past the end of their video, {kept or 'left out'}", list(late["where"])
    )
    problems.count(
        f"labels that overrun their video, {kept or 'cut there'}",
        list(labels["where"][over & ~outside]),
    )


def _check_early_stops(dataset: Dataset, durations: pd.Series) -> None:
    """Time that nobody looked at would be learned, and scored, as time in which nothing happens."""
    labels = dataset.labels[dataset.labels["video"].isin(durations.index)]
    bouts = merged(labels, ["video"])
    bouts["gap"] = bouts["start"] - bouts.groupby("video")["end"].shift(fill_value=0)
    videos = bouts.groupby("video").agg(last=("end", "max"), gap=("gap", "max"))
    share = videos["last"] / durations.reindex(videos.index)
    rest = durations.reindex(videos.index) - videos["last"]
    # The last test is the chance that labels scattered over the whole video would all be so early.
    early = (
        (share < 0.75)
        & (rest > 3 * videos["gap"])
        & (share ** labels.groupby("video").size() < 0.05)
    )
    if early.sum() > len(videos) / 2:
        name = share[early].idxmin()
        dataset.problems.error(
            dataset.folder,
            f"in {early.sum()} of {len(videos)} videos the labels stop long before the end: those "
            f"of {name} at {videos['last'][name]:.1f} s of {durations[name]:.1f}. The rest would "
            f"be learned as if nothing happened. {STATE_IT}. Or are the durations not in seconds?",
        )
