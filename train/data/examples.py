"""What is trained on: the labelled parts of the training videos, each with its labels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agt.train.data.features import VideoFeatures


@dataclass(frozen=True)
class Example:
    video: VideoFeatures
    segments: np.ndarray  # (actions, 2), in seconds
    classes: np.ndarray
    ignored: np.ndarray  # (stretches, 2): neither actions nor background


def labelled_parts(
    videos: Mapping[str, VideoFeatures],
    labels: pd.DataFrame,
    labelled: Mapping[str, Sequence[Sequence[float]]],
) -> tuple[list[VideoFeatures], pd.DataFrame]:
    """Each labelled part as a video of its own, and the labels cut to those.

    A video that `labelled` lacks is one part. In the labels, `video` becomes the part's number.
    """
    parts = [
        (name, part)
        for name, video in videos.items()
        for start, end in labelled.get(name, [(0, math.inf)])
        if (part := video.part(start, end))
    ]
    rows = [(name, n, part.origin, part.info.duration) for n, (name, part) in enumerate(parts)]
    table = labels.merge(pd.DataFrame(rows, columns=["video", "part", "origin", "duration"]))
    cut = table.assign(
        video=table["part"],
        start=(table["start"] - table["origin"]).clip(lower=0),
        end=(table["end"] - table["origin"]).clip(upper=table["duration"]),
    )
    return [part for _, part in parts], cut.loc[cut["end"] > cut["start"], labels.columns]


def examples(videos: list[VideoFeatures], labels: pd.DataFrame, names: list[str]) -> list[Example]:
    """From what `labelled_parts` returns."""
    segments, ignore = labels[["start", "end"]].to_numpy(float), labels["ignore"].to_numpy()
    classes = pd.Index(names).get_indexer(labels["label"])
    found, by_video = [], labels.groupby("video").indices
    for number, video in enumerate(videos):
        rows = by_video.get(number, np.empty(0, int))
        actions, ignored = rows[~ignore[rows]], rows[ignore[rows]]
        found.append(Example(video, segments[actions], classes[actions], segments[ignored]))
    return found
