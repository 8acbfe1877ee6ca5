"""The table of labels: finding its files, reading them, and making one set for each video."""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from agt.pipeline.dataset.labelling.classes import renamed, renaming, require_known
from agt.pipeline.dataset.labelling.raters import Pass, choose_raters, unlabelled_time
from agt.pipeline.dataset.labelling.rows import COLUMNS as COLUMNS
from agt.pipeline.dataset.labelling.rows import checked_table
from agt.pipeline.dataset.labelling.subjects import choose_subjects, require_one_subject
from agt.pipeline.dataset.names import VIDEO_ENDINGS
from agt.pipeline.dataset.readers.benchmarks import BENCHMARK_READERS, label_files, read_thumos
from agt.pipeline.dataset.readers.drafts import checked_codings
from agt.pipeline.dataset.readers.formats import TABLE_ENDINGS, read_any
from agt.pipeline.dataset.readers.frames.clocks import SLACK_SECONDS, measured
from agt.pipeline.dataset.readers.labels import SOUND_ENDINGS, Coding, Label, LabelFile, LabelSet
from agt.pipeline.dataset.videos import Video
from agt.pipeline.errors import UserError, listing
from agt.pipeline.problems import Problems
from agt.pipeline.settings.labels import Labels
from agt.pipeline.settings.schema import Settings
from agt.pipeline.tables.cells import tidy

Find = Callable[[str, str], Video | None]

# What people, systems and labelling tools keep beside labels: ELAN's preferences, templates and
# backups, the benchmarks' class and split lists, and DeepEthogram's records.
SIDE_FILES = re.compile(
    r"(?i)(read_?me|licen[cs]e)([-_. ].*)?|.*\.(md|bak|lock)|.*~|thumbs\.db|desktop\.ini"
    r"|.*\.(pfsx?|etf|ecv|eaf\.00\d)|mapping\.txt|.*\.bundle|(record|stats)\.yaml|.*_outputs\.h5"
)
NAME_ENDING = re.compile(r"(?i)[-_. ](labels?|annotations?)$")


def named_file(folder: Path, stem: str) -> Path | None:
    """`stem` with any table's ending, in any letter case."""
    paths = [
        path for path in _named(folder, stem) if path.name[len(stem) :].lower() in TABLE_ENDINGS
    ]
    if len(paths) > 1:
        raise UserError(f"{listing(paths)}: keep only one of them in the folder.")
    return paths[0] if paths else None


def _named(folder: Path, stem: str) -> list[Path]:
    named = (path for path in folder.glob("*.*") if path.name.lower().startswith(f"{stem}."))
    return sorted(path for path in named if path.is_file())


def read_labels(folder: Path, settings: Settings, problems: Problems) -> LabelSet | None:
    """All of a dataset folder's labels, or None if it has no files of labels."""
    paths = list(label_files(folder / "annotations", "*", ()))
    if settings.preset in BENCHMARK_READERS:
        found = LabelSet()
        with problems.at(folder):
            found = BENCHMARK_READERS[settings.preset](folder, problems)
        documents = list(label_files(folder, "*thumos*.json"))
        if found.labels or problems.errors:
            for path in documents:  # for the durations and frame rates that text files lack
                named = {listed.video for listed in found.videos}
                facts = read_label_file(path, settings.labels, Problems()).videos
                found.videos += [listed for listed in facts if listed.video in named]
            return found
        paths = documents or paths
    if any(path.name in ("Ambiguous_val.txt", "Ambiguous_test.txt") for path in paths):
        return read_thumos(folder, problems)
    paths = list(dict.fromkeys(_named(folder, "annotations") + paths))
    return read_label_files(paths, settings.labels, problems, folder)


def read_label_files(
    paths: list[Path], settings: Labels, problems: Problems, dataset: Path | None = None
) -> LabelSet | None:
    media = [path for path in paths if path.suffix.lower() in (*VIDEO_ENDINGS, *SOUND_ENDINGS)]
    problems.count("recordings among the labels, not used from there", media)
    paths = [path for path in paths if path not in media and not SIDE_FILES.fullmatch(path.name)]
    found = LabelSet()
    for path in paths:
        before = len(problems.errors)
        found.extend(own := read_label_file(path, settings, problems, dataset))
        if not own.names() and len(problems.errors) == before:
            problems.notes.append(f"{path} holds no labels")
    return found if paths else None


def read_label_file(
    path: Path, settings: Labels, problems: Problems, dataset: Path | None = None
) -> LabelSet:
    with problems.at(path):
        return read_any(LabelFile(path, _video_named(path, dataset), settings, problems))
    return LabelSet()


def _video_named(path: Path, dataset: Path | None) -> str:
    """The video that a file is named after: annotations/day1/cam_labels.csv is for day1/cam."""
    if path.stem.lower() == "annotations":
        inner = path.parent.name.lower() != "annotations" and path.parent != dataset
        return tidy(path.parent.name) if dataset and inner else ""
    name = tidy(NAME_ENDING.sub("", path.stem))
    if dataset and path.is_relative_to(dataset / "annotations"):
        folders = path.relative_to(dataset / "annotations").parts[:-1]
        for start in range(len(folders)):  # other folders are raters', or just tidiness
            inside = "/".join(folders[start:])
            if any((dataset / top / inside).is_dir() for top in ("videos", "features")):
                return name if folders[-1] == name else f"{inside}/{name}"
    return name


def label_table(found: LabelSet, find: Find, settings: Labels, problems: Problems) -> pd.DataFrame:
    """The labels in seconds on each video's own clock, under the videos' own names.

    `find(written, where)` gives the video that a file means, or None if it is left out or has
    been reported. It is called for every video that the files say was labelled, with or without
    events. Rows with `ignore` and the label UNLABELLED are stretches that nobody labelled.
    """
    rules = renaming(settings.rename)
    if not problems.errors:
        require_known(found.labels, rules, problems)
    by_coding: dict[Coding | None, list[Label]] = defaultdict(list)
    for label in found.labels:
        by_coding[label.coding].append(label)
    named = ((label, find(label.video, label.where)) for label in by_coding[None])
    labels = renamed([label._replace(video=video.name) for label, video in named if video], rules)
    passes: dict[str, list[Pass]] = defaultdict(list)
    for coding in checked_codings(found, settings.accept, problems):
        own = _passes(coding, by_coding[coding], find, problems)
        found.same_scene += [set(own)] * (coding.cameras and len(own) > 1)
        for video, one in own.items():
            one.events = renamed(one.events, rules)
            passes[video].append(one)
    chosen = choose_subjects(passes, settings.subject, problems)
    if not settings.subject and not settings.rater:  # first, as each may have an observation
        require_one_subject(chosen, problems)
    chosen = choose_raters(chosen, settings.rater, problems)
    if not settings.subject and settings.rater:
        require_one_subject(chosen, problems)
    for video, kept in chosen.items():
        gaps = unlabelled_time(video, kept, passes[video][0].where)
        labels += [event for one in kept for event in one.events] + gaps
        found.used[video] = [one.coding for one in kept]
        if any(one.complete for one in kept) or any(gap.end == math.inf for gap in gaps):
            found.complete.add(video)
        if any(one.coding.draft for one in kept):
            found.corrected.add(video)
    modified = sorted({f"{one.label}|{one.modifier}" for one in labels if one.modifier})
    problems.count("modifiers, ignored unless labels.rename gives them classes", modified)
    return checked_table(labels, found.published, settings, problems)


def _passes(coding: Coding, labels: list[Label], find: Find, problems: Problems) -> dict[str, Pass]:
    """A coding's labels in seconds, by video."""
    videos = {written: find(written, where) for written, where in coding.videos.items()}
    if coding.clock:
        raw, labels = labels, []
        with problems.at(next(iter(coding.videos.values()), coding.file)):
            labels = coding.clock(raw, videos)
    passes = {
        video.name: Pass(coding, coding.videos[written], coding.complete)
        for written, video in videos.items()
        if video
    }
    for label in labels:
        if video := videos[label.video]:
            one = passes[video.name]
            if label.video != video.name or not label.where:
                label = label._replace(video=video.name, where=label.where or one.where)
            if not label.unlabelled:
                one.events.append(label)
            elif label.start < (measured(video).duration or math.inf) - SLACK_SECONDS:
                one.gaps.append(label)
            else:
                one.complete = True
    return passes
