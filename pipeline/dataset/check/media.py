"""Checking that each video can be read, and that imported rows fit their videos."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import permutations
from statistics import median_high
from typing import Any

import numpy as np

from agt.pipeline.dataset.load import Dataset
from agt.pipeline.dataset.videos import Video
from agt.pipeline.errors import UserError
from agt.pipeline.machine import usable_cores
from agt.pipeline.media.arrays import ArrayFile, ArrayShape
from agt.pipeline.settings.features import Imported
from agt.pipeline.settings.schema import Settings

DescribeArray = Callable[[ArrayFile], ArrayShape]  # it is passed in, as it may need torch
USUAL_RATES = (24, 25, 30)  # one set of videos often mixes these


def check_media(dataset: Dataset, settings: Settings, describe_array: DescribeArray) -> None:
    problems, decoded = dataset.problems, not dataset.imported or settings.imported.with_video
    _drop_unusable_strays(dataset, settings, describe_array)
    videos = [video for video in dataset.videos if not video.absent]
    with ThreadPoolExecutor(cores := usable_cores()) as pool:  # FFmpeg's part is most of the check
        pool.map(_read_headers, (videos[first::cores] for first in range(cores)))
    for video in videos:
        try:
            if decoded and not video.file:
                raise UserError("imported.with_video needs its video in videos/")
            video.complete_from_header()
        except UserError as error:
            if decoded:  # else the features can be used without their video
                waits = video.split == "unlabelled" or (video.file and video.file.exists())
                (problems.unreadable if waits else problems.errors).append(f"{video.path}: {error}")
        own = video.header and video.header.duration
        if own and video.stated and not dataset.published:
            if _apart(video.stated, own):
                problems.error(
                    video.file,
                    f"it lasts {own:.1f} s, but its listed duration is {video.stated:g}. "
                    "Durations are in seconds, not frames",
                )
            if not video.arrays:
                video.stated, video.duration = None, own
    for source in dataset.imported:
        shapes = {}
        for video in videos:
            with problems.at(video.arrays.get(source) or video.path):
                shapes[video.name] = _timed(video, source, settings.imported, describe_array)
        read = [video for video in videos if video.name in shapes]
        for usual, _ in Counter(shape.width for shape in shapes.values()).most_common(1):
            for video in read:
                if (width := shapes[video.name].width) != usual:
                    problems.error(
                        video.arrays[source],
                        f"its rows are {width} wide, and the others' are {usual}",
                    )
        if settings.imported.stride is None and read:
            _check_tiling(dataset, source, read, [shapes[video.name].rows for video in read])


def _read_headers(videos: list[Video]) -> None:
    for video in videos:
        with suppress(UserError):  # it is tried again, and reported in order
            video.complete_from_header()


def _drop_unusable_strays(dataset: Dataset, settings: Settings, describe: DescribeArray) -> None:
    """Screenshots, or an array with no timing, that nothing mentions must not stop the run."""
    dropped = {}
    for video in dataset.videos:
        try:
            if video.stray and (video.arrays or (video.file and video.file.is_dir())):
                with suppress(UserError) if video.arrays else nullcontext():
                    video.complete_from_header()
                for source in dataset.imported:
                    _timed(video, source, settings.imported, describe)
        except UserError as error:
            dropped[video.name] = f"{video.name}: {error}"
    dataset.videos[:] = [video for video in dataset.videos if video.name not in dropped]
    dataset.problems.count("left out, being unlisted and unusable as they are", [*dropped.values()])


def _apart(seconds: float, duration: float, slack: float = 0.0) -> bool:
    return abs(seconds - duration) > max(0.1 * duration, slack, 2.0)


def _timed(video: Video, source: str, timing: Imported, describe: DescribeArray) -> ArrayShape:
    """Give the array its place in time, if its rows agree with that."""
    if not (array := video.arrays.get(source)):
        raise UserError(f"features/{source} has no file of this name")
    fact = f"shape {array.key or ''}"
    shape = ArrayShape(*video.facts.read(array.path, fact, lambda path: describe(array)))
    if span := row_span(video, timing):
        covered = (shape.rows - 1) * span[0] + span[1]
        video.duration = video.duration or covered
        if _apart(covered, video.duration, 2 * span[1]):
            raise UserError(
                f"its {shape.rows} rows cover {covered:.1f} s, but the video lasts "
                f"{video.duration:.1f} s. Check imported.stride, imported.unit and the frame rate"
            )
    video.arrays = video.arrays | {source: replace(array, duration=video.duration, span=span)}
    return shape


def row_span(video: Video, timing: Imported) -> tuple[float, float] | None:
    """The rows' stride and window in seconds, or None if they tile the video."""
    if timing.stride is None or timing.window is None:
        if video.duration is None:
            raise UserError(
                "its duration is unknown. Give it in videos.csv, or set imported.stride and "
                "imported.window"
            )
        return None
    if not (rate := (timing.fps or video.fps) if timing.unit == "frames" else 1):
        raise UserError("its frame rate is unknown. Give an fps column in videos.csv")
    return timing.stride / rate, timing.window / rate


def _check_tiling(dataset: Dataset, source: str, videos: list[Video], rows: list[int]) -> None:
    """An array that was cut short would be stretched over its video.

    So the arrays must have one number of rows: in all, for each second, or for each frame.
    """
    if len(set(rows)) == 1 and len(rows) > 2:
        return
    counts, seconds = np.array(rows), np.array([video.duration for video in videos])
    usual = median_high(counts / seconds)

    def fit(rate: Any) -> np.ndarray:
        slack = np.maximum(0.02 * counts, np.maximum(2 * rate, 4))  # windows lose some at the end
        return abs(counts - rate * seconds) <= slack

    fits = fit(usual)
    if all(video.fps for video in videos):
        fps = np.array([video.fps for video in videos])
        fits |= fit(fps * median_high(counts / seconds / fps))
    else:  # several arrays at another usual rate are of other cameras; a lone one is in doubt
        others = [fit(usual * one / other) & ~fits for one, other in permutations(USUAL_RATES, 2)]
        fits = np.any([fits, *(group for group in others if group.sum() > 1)], 0)
    odd = [(videos[place], rows[place]) for place in np.flatnonzero(~fits)]
    if dataset.published:
        dataset.problems.count("arrays whose rows are at an unusual rate", [v.name for v, _ in odd])
        return
    for video, count in odd:
        dataset.problems.error(
            video.arrays[source],
            f"it has {count} rows for {video.duration:.1f} s, where the others would have "
            f"{usual * (video.duration or 0):.0f}. Is it cut short, or its duration wrong? If the "
            "videos have different frame rates, give them in an fps column of videos.csv",
        )
