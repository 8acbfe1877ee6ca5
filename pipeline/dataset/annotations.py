"""The table of labels: finding its files, reading any of their formats, and checking its rows."""

import json
import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from agt.pipeline.dataset.readers.activitynet import read_activitynet
from agt.pipeline.dataset.readers.benchmarks import BENCHMARK_READERS, label_files, read_thumos
from agt.pipeline.dataset.readers.elan import read_elan
from agt.pipeline.dataset.readers.labels import Label, LabelSet
from agt.pipeline.dataset.readers.observations import on_own_clocks
from agt.pipeline.dataset.readers.spreadsheet import read_spreadsheet
from agt.pipeline.dataset.readers.via import CSV_HEADER, read_via_csv, read_via_project
from agt.pipeline.dataset.videos import Video
from agt.pipeline.errors import UserError, listing
from agt.pipeline.problems import Problems
from agt.pipeline.settings.labels import Labels
from agt.pipeline.settings.schema import Settings
from agt.pipeline.tables.cells import read_text

ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".json", ".eaf")
COLUMNS = {"video": str, "start": float, "end": float, "label": str, "where": str, "ignore": bool}


def named_file(folder: Path, stem: str) -> Path | None:
    """`stem` with any table's ending, in any letter case."""
    paths = [
        p for p in folder.glob("*.*") if p.stem.lower() == stem and p.suffix.lower() in ENDINGS
    ]
    if len(paths) > 1:
        raise UserError(f"{listing(sorted(paths))}: keep only one of them in the folder.")
    return paths[0] if paths else None


def read_labels(folder: Path, settings: Settings, problems: Problems) -> LabelSet | None:
    """All of a dataset folder's labels, or None if it has no files of labels."""
    found = LabelSet()
    paths = [
        path for path in label_files(folder / "annotations", "*") if path.suffix.lower() in ENDINGS
    ]
    if settings.preset in BENCHMARK_READERS:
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
    if single := named_file(folder, "annotations"):
        if paths and single not in paths:
            raise UserError(f"{folder} has both {single.name} and {paths[0]}: keep only one.")
        paths = [single]
    if any(path.name in ("Ambiguous_val.txt", "Ambiguous_test.txt") for path in paths):
        return read_thumos(folder, problems)
    for path in paths:
        found.extend(read_label_file(path, settings.labels, problems))
    return found if paths else None


def read_label_file(path: Path, settings: Labels, problems: Problems) -> LabelSet:
    with problems.at(path):
        try:
            if path.suffix.lower() == ".eaf":
                return read_elan(path, settings, problems)
            if path.suffix.lower() == ".json":
                document = json.loads(read_text(path))
                if "metadata" in document and "view" in document:
                    return read_via_project(path, document, settings)
                return read_activitynet(path, document, problems)
            with path.open("rb") as file:
                if CSV_HEADER.encode() in file.read(1 << 16):
                    return read_via_csv(path, settings)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise UserError(
                f"it is not laid out as ActivityNet JSON, or an export of ELAN or VIA 3 ({error!r})"
            ) from None
        return read_spreadsheet(path, settings, problems)
    return LabelSet()


def label_table(
    found: LabelSet,
    find: Callable[[str, str], Video | None],
    settings: Labels,
    problems: Problems,
) -> pd.DataFrame:
    """The labels in seconds on each video's own clock, under the videos' own names.

    `find(written, where)` gives the video that a file means, or None if it is left out or has
    been reported. It is called for every video that the files mention, with or without events.
    """
    videos, named = {}, []
    for label in found.labels:
        if video := find(label.video, label.where):
            videos[video.name] = video
            named.append(label._replace(video=video.name))

    def duration(name: str) -> float | None:
        with suppress(UserError):
            videos[name].complete_from_header()
        return videos[name].duration

    labels = on_own_clocks(named, duration, problems)
    return checked_table(labels, found.published, settings, problems)


def checked_table(
    labels: list[Label], published: bool, settings: Labels, problems: Problems
) -> pd.DataFrame:
    """The labels as a table. A benchmark's flaws are counted and kept; a user's are errors."""
    kept, points, empty = [], [], []
    for label in labels:
        start, end = label.start, label.end
        if not (math.isfinite(start) and math.isfinite(end)):
            problems.error(label.where, "its start or end is not a number")
        elif start == end >= 0 and (length := settings.point_duration):
            kept.append(label._replace(start=max(start - length / 2, 0), end=start + length / 2))
        elif published or 0 <= start < end:
            kept.append(label)
            empty += [label.where] * (start >= end)
        elif start < 0:
            problems.error(label.where, f"it starts before its video, at {start:g} s")
        elif end < start:
            problems.error(label.where, f"it ends at {end:g} s, before its start at {start:g} s")
        else:
            points.append(label.where)
    problems.count("point events, left out unless labels.point_duration gives a length", points)
    problems.count("empty segments, scored as published but not trained on", empty)
    rows = [label[: len(COLUMNS)] for label in kept]
    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    repeated = table.duplicated(["video", "start", "end", "label"])
    problems.count("labels that repeat an earlier row", table["where"][repeated].tolist())
    spellings = defaultdict(list)
    for first in table.drop_duplicates("label").itertuples():
        spellings[" ".join(first.label.casefold().split())].append(first)
    for first, *others in spellings.values():
        for other in others:
            problems.error(
                other.where,
                f"the label {other.label!r} differs only by case or spacing from {first.label!r} "
                f"({first.where}). Spell them alike, or give them different names",
            )
    return table
