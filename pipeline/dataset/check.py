"""Checking a dataset against its files, before any long work."""

from collections import Counter, defaultdict
from pathlib import Path

from agt.pipeline.dataset.load import SPLITS, Dataset
from agt.pipeline.dataset.row_timing import row_span
from agt.pipeline.dataset.summary import contents
from agt.pipeline.dataset.videos import Video
from agt.pipeline.errors import UserError
from agt.pipeline.features.cost import extraction_cost
from agt.pipeline.media.arrays import open_array
from agt.pipeline.settings.schema import Settings


def check_dataset(dataset: Dataset, settings: Settings) -> str:
    """Add what the files show to the dataset's problems, and return them with a summary."""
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
    if dataset.imported:
        size = sum(rows * width * 4 for rows, width in shapes.values())
        cost = f"features/ is imported, not extracted: about {size / 1e9:.2f} GB of shards."
    else:
        cost = extraction_cost(
            [(v.duration or 0, v.fps or 0) for v in dataset.videos], settings.features
        )
    return f"{problems}\n{contents(dataset)}\n{cost}".strip("\n")


def _check_arrays(dataset: Dataset, video: Video, settings: Settings) -> tuple[int, int]:
    shapes = [open_array(path).shape for path in video.arrays]
    rows = shapes[0][0]
    if span := row_span(video, settings.imported):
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
