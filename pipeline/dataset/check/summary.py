"""A dataset in a few lines."""

import math
from statistics import median

from agt.pipeline.dataset.load import SPLITS, Dataset
from agt.pipeline.dataset.videos import Video
from agt.pipeline.errors import listing
from agt.pipeline.features.backbones import HOP
from agt.pipeline.features.recipe import feature_recipes
from agt.pipeline.media.containers import VideoFile
from agt.pipeline.settings.schema import Settings


def describe(dataset: Dataset, settings: Settings) -> str:
    """The problems and the contents of a dataset that has been checked."""
    lines = [str(dataset.problems), contents(dataset)]
    if dataset.imported:
        lines.append(f"Imported from features/: {', '.join(dataset.imported)}.")
    if to_extract(dataset, settings):
        lines += _rate_advice(dataset, settings)
    return "\n".join(lines).strip("\n")


def to_extract(dataset: Dataset, settings: Settings) -> list[tuple[VideoFile, float, float]]:
    """Each video that is decoded, with its duration and frame rate."""
    videos = dataset.videos if not dataset.imported or settings.imported.with_video else []
    return [(one.source, one.duration or 0, one.fps or 0) for one in videos if one.file]


def contents(dataset: Dataset) -> str:
    labels = dataset.labels[~dataset.labels["ignore"]]
    lines = [f"{'':<11}{'videos':>8}{'hours':>9}{'labels':>9}"]
    for split in (*SPLITS, "unlabelled"):
        if videos := dataset.split(split):
            hours = sum(map(_seconds, videos)) / 3600
            count = labels["video"].isin([video.name for video in videos]).sum()
            lines.append(f"{split:<11}{len(videos):>8}{hours:>9.2f}{count:>9}")
    counts = labels["label"].value_counts()
    lines.append(f"{len(counts)} classes: {listing(f'{n} ({c})' for n, c in counts.items())}")
    if len(labels):
        low, middle, high = (labels["end"] - labels["start"]).quantile([0.05, 0.5, 0.95])
        lines.append(f"Actions last {middle:.1f} s (nine in ten from {low:.1f} to {high:.1f} s).")
    return "\n".join(lines)


def _seconds(video: Video) -> float:
    """Of a labelled video, only its labelled time."""
    length = video.duration or 0
    return sum(max(min(end, length) - start, 0) for start, end in video.labelled or [(0, length)])


def _rate_advice(dataset: Dataset, settings: Settings) -> list[str]:
    """An action needs two rows or so for its ends to be placed. Test labels have no say."""
    labels = dataset.split_labels("train")
    lengths = (labels["end"] - labels["start"])[~labels["ignore"]].groupby(labels["label"]).median()
    filmed = [video.fps for video in dataset.videos if video.fps]
    if not filmed or not len(lengths := lengths[lengths > 0]):
        return []
    own, recipes = median(filmed), feature_recipes(settings.features)
    rate = max(recipe.fps or own / (recipe.frame_step or 1) for recipe in recipes)
    wanted = min(math.ceil(2 * HOP / lengths.min()), round(own, 2))
    if wanted < 1.2 * rate:
        return []
    return [
        f"{lengths.idxmin()!r} usually lasts {lengths.min():.2f} s, too brief for rows "
        f"{HOP / rate:.2f} s apart to place. Set features.fps to {wanted:g}; extraction then takes "
        f"{wanted / rate:.1f} times as long."
    ]
