"""A second person's labels in the place of detections, to measure how well two raters agree."""

import math
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from agt.pipeline.dataset.annotations import Find, label_table, read_label_files, read_labels
from agt.pipeline.dataset.labelling.classes import old_names
from agt.pipeline.dataset.labelling.raters import is_named
from agt.pipeline.dataset.readers.benchmarks import label_files
from agt.pipeline.dataset.readers.labels import UNLABELLED, Coding, LabelSet
from agt.pipeline.errors import UserError, listing
from agt.pipeline.problems import Problems
from agt.pipeline.settings.labels import Labels
from agt.pipeline.settings.schema import Settings
from agt.pipeline.tables.cells import tidy


@dataclass(frozen=True)
class SecondRater:
    detections: pd.DataFrame  # video, start, end and label, with no scores
    videos: set[str]  # those that both labelled, and so the only ones to score
    unlabelled: pd.DataFrame  # stretches of them that the second did not, as in `label_table`


def read_second_rater(
    path: Path,
    first: LabelSet,
    find: Find,
    settings: Labels,
    problems: Problems,
    rater: str | None = None,
) -> SecondRater:
    """`path` is a file, a folder of files or a dataset. `first` has been through `label_table`.

    Where `settings.rater` chose the first rater's labels, the second's are what is left. `rater`
    chooses among several.
    """
    found = _read(path, settings, problems)
    problems.stop_on_errors()

    def identity(coding: Coding) -> tuple:
        return coding.file.resolve(), coding.rater, coding.name

    taken = {identity(coding) for codings in first.used.values() for coding in codings}
    if rater:
        raters = sorted({coding.rater or coding.file.name for coding in found.codings})
        found.codings = [coding for coding in found.codings if is_named(coding, rater)]
        if not found.codings:
            raise UserError(f"{path} has no rater {rater!r}. There are: {listing(raters, 20)}.")
    elif settings.rater:
        found.codings = [coding for coding in found.codings if identity(coding) not in taken]
    known = {name for label in found.labels for name in old_names(label)}
    rules = tuple((old, new) for old, new in settings.rename if tidy(old) in known)
    own = settings.model_copy(update={"rater": (), "rename": rules, "accept": ("*",)})
    before = len(problems.errors)
    table = label_table(found, find, own, problems)
    if any("labelled more than once" in error for error in problems.errors[before:]):
        problems.error(path, "choose the rater to score with --rater, as labels.rater is the first")
    gaps = table[table["ignore"] & (table["label"] == UNLABELLED)]
    videos = set(found.used) | set(table["video"])
    videos -= set(gaps["video"][(gaps["start"] == 0) & (gaps["end"] == math.inf)])
    videos -= {video for video, codings in first.used.items() if not codings}
    if rater or settings.rater:  # a video that only the second did would be scored against itself
        for video, codings in found.used.items():
            if set(map(identity, codings)) & set(map(identity, first.used.get(video, []))):
                videos.discard(video)
    if not videos and not problems.errors:
        raise UserError(f"{path} has no second rater's labels of a video that is being scored.")
    events = table[~table["ignore"] & table["video"].isin(videos)]
    detections = events[["video", "start", "end", "label"]].reset_index(drop=True)
    return SecondRater(detections, videos, gaps[gaps["video"].isin(videos)])


def _read(path: Path, settings: Labels, problems: Problems) -> LabelSet:
    if not path.exists():
        raise UserError(f"There is no {path}.")
    found = read_labels(path, Settings(labels=settings), problems) if path.is_dir() else None
    paths = list(label_files(path, "*")) if path.is_dir() else [path]
    found = found or read_label_files(paths, settings, problems)
    if found is None:
        raise UserError(f"{path} holds no labels.")
    return found
