"""Checking a dataset against its files, before any long work, and describing it."""

from collections import Counter, defaultdict
from pathlib import Path

from agt.pipeline.arrays import open_array
from agt.pipeline.dataset import Dataset, Video
from agt.pipeline.errors import UserError, listing
from agt.pipeline.feature_recipe import HOP
from agt.pipeline.settings import Settings

SPLITS = ("train", "validation", "test")
# Seconds for a row of one stream at size 224, on a core like that of docs/performance.md.
ROW_SECONDS = {"float32": 0.6, "int8": 0.3, "bfloat16": 0.005}
WIDTHS = {"i3d_r50": 2048, "inception_i3d": 1024}


def row_span(video: Video, settings: Settings) -> tuple[float, float] | None:
    """The stride and window of imported rows in seconds, or None if they tile the video."""
    imported = settings.imported
    if imported.stride is None or imported.window is None:
        if video.duration is None:
            video.complete_from_header()
        if video.duration is None:
            raise UserError(
                "its duration is unknown. Give it in videos.csv, or set imported.stride and "
                "imported.window"
            )
        return None
    if imported.unit == "seconds":
        return imported.stride, imported.window
    if not (imported.fps or video.fps):
        video.complete_from_header()
    if not (fps := imported.fps or video.fps):
        raise UserError("its frame rate is unknown. Give an fps column in videos.csv")
    return imported.stride / fps, imported.window / fps


def check_dataset(dataset: Dataset, settings: Settings) -> str:
    """Add what the files show to the dataset's problems, and return a summary."""
    problems = dataset.problems
    shapes: dict[Path, tuple[int, int]] = {}
    for video in dataset.videos:
        try:
            if video.arrays:
                shapes[video.arrays[0]] = _check_arrays(dataset, video, settings)
            else:
                video.duration = None  # the file's own is the one that counts
                video.complete_from_header()
        except UserError as error:
            kind = problems.errors if video.arrays else problems.unreadable
            kind.append(f"{video.arrays[0] if video.arrays else video.file}: {error}")
    for usual, _ in Counter(width for _, width in shapes.values()).most_common(1):
        for path, (_, width) in shapes.items():
            if width != usual:
                problems.error(path, f"its rows are {width} wide, and the others' are {usual}")
    _check_times(dataset)
    _check_splits(dataset)
    return _summary(dataset, settings, shapes)


def _check_arrays(dataset: Dataset, video: Video, settings: Settings) -> tuple[int, int]:
    shapes = [open_array(path).shape for path in video.arrays]
    rows = shapes[0][0]
    if span := row_span(video, settings):
        covered = (rows - 1) * span[0] + span[1]
        video.duration = video.duration or covered
        if abs(covered - video.duration) > max(0.1 * video.duration, 2 * span[1], 2.0):
            dataset.problems.error(
                video.arrays[0],
                f"its {rows} rows cover {covered:.1f} s, but the video lasts {video.duration:.1f} "
                "s. Check imported.stride, imported.unit and the frame rate",
            )
    return rows, sum(width for _, width in shapes)


def _check_times(dataset: Dataset) -> None:
    labels, problems = dataset.labels, dataset.problems
    lengths = labels["video"].map({v.name: v.duration for v in dataset.videos}).astype(float)
    outside, over = labels["start"] >= lengths, labels["end"] > lengths + 0.05
    files = labels["where"].str.rpartition(", ")[0] if len(labels) else labels["where"]
    for file, rows in labels[outside].groupby(files[outside]):
        ratio = (rows["end"] / lengths[rows.index]).max()
        if len(rows) > max(1, (files == file).sum() / 2) and ratio > 3:
            unit = (
                "milliseconds (set labels.unit)" if ratio > 150 else "frames (divide by the rate)"
            )
            problems.error(
                rows["where"].iloc[0],
                f"this and {len(rows) - 1} more labels start after their video ends, up to "
                f"{ratio:.0f} times its length. Times must be seconds; these look like {unit}",
            )
    problems.count("labels that start past the end of their video", list(labels["where"][outside]))
    problems.count("labels that overrun their video", list(labels["where"][over & ~outside]))


def _check_splits(dataset: Dataset) -> None:
    problems = dataset.problems
    labelled = set(dataset.labels["video"])
    problems.count(
        "videos with no actions", [v.name for v in dataset.videos if v.name not in labelled]
    )
    every = set(dataset.labels["label"][~dataset.labels["ignore"]])
    for split in SPLITS:
        classes = set(dataset.split_labels(split)["label"]) & every
        if classes:
            problems.count(f"classes missing from the {split} split", sorted(every - classes))
        elif (split != "validation" or dataset.split(split)) and not problems.errors:
            problems.error(
                dataset.folder,
                f"the {split} split has no labelled video. Add videos, or choose the splits in "
                "videos.csv (video,split)",
            )
    splits = defaultdict(set)
    for video in dataset.videos:
        splits[video.group].add(video.split)
    shared = [group for group, found in splits.items() if group and len(found) > 1]
    problems.count("groups with videos in more than one split", shared)


def _summary(dataset: Dataset, settings: Settings, shapes: dict[Path, tuple[int, int]]) -> str:
    labels = dataset.labels[~dataset.labels["ignore"]]
    lines = [f"{'':<11}{'videos':>8}{'hours':>9}{'labels':>9}"]
    for split in SPLITS:
        if videos := dataset.split(split):
            hours = sum(video.duration or 0 for video in videos) / 3600
            count = labels["video"].isin([video.name for video in videos]).sum()
            lines.append(f"{split:<11}{len(videos):>8}{hours:>9.2f}{count:>9}")
    counts = labels["label"].value_counts()
    lines.append(f"{len(counts)} classes: {listing(f'{n} ({c})' for n, c in counts.items())}")
    if len(labels):
        low, middle, high = (labels["end"] - labels["start"]).quantile([0.05, 0.5, 0.95])
        lines.append(f"Actions last {middle:.1f} s (nine in ten from {low:.1f} to {high:.1f} s).")
    if dataset.imported:
        size = sum(rows * width * 4 for rows, width in shapes.values())
        lines.append(f"features/ is imported, not extracted: about {size / 1e9:.2f} GB of shards.")
        return "\n".join(lines)
    features = settings.features
    rates = [
        (video.fps or 0) / features.frame_step if features.frame_step else features.fps
        for video in dataset.videos
    ]
    frames = sum((v.duration or 0) * rate for v, rate in zip(dataset.videos, rates, strict=True))
    rows = frames / HOP * len(features.streams)
    seconds = rows * ROW_SECONDS[features.precision] * (features.size / 224) ** 2
    seconds *= 0.6 if features.continuous else 1
    lines.append(
        f"Extraction will take about {seconds / 3600:.2f} core-hours, if none of it is done yet, "
        f"and {rows * WIDTHS[features.backbone] * 4 / 1e9:.2f} GB of disk."
    )
    return "\n".join(lines)
