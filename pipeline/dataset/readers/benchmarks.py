"""The publishers' own label files for THUMOS14, MultiTHUMOS, Charades and EPIC-Kitchens-100.

Each reader takes the dataset's folder and returns nothing if its files are not there.
"""

import os
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from agt.pipeline.dataset.readers.labels import Label, LabelSet
from agt.pipeline.dataset.video_list import Listed
from agt.pipeline.errors import UserError
from agt.pipeline.problems import Problems
from agt.pipeline.tables.cells import read_table, read_text
from agt.pipeline.tables.numbers import read_numbers


def label_files(
    folder: Path, pattern: str, without: tuple[str, ...] = ("videos", "features")
) -> Iterator[Path]:
    """Matching files at any depth, without a walk through the videos and features."""
    for parent, folders, names in os.walk(folder, followlinks=True):
        inner = set(folders) - set(without)
        folders[:] = sorted(name for name in inner if not name.startswith((".", "__MACOSX")))
        visible = (name for name in sorted(names) if not name.startswith((".", "~$")))
        yield from (Path(parent, name) for name in visible if fnmatch(name, pattern))


def read_thumos(folder: Path, problems: Problems, every_video: bool = False) -> LabelSet:
    """A text file for each class, of `video start end`. MultiTHUMOS is published the same way."""
    found = LabelSet(published=True)
    inner = folder / "annotations"
    read: set[str] = set()
    for path in label_files(inner if inner.is_dir() else folder, "*.txt"):
        if path.stem.lower() in ("detclasslist", "class_list", "readme") or path.name in read:
            continue
        read.add(path.name)
        label = path.stem.removesuffix("_val").removesuffix("_test")
        for number, line in enumerate(read_text(path).splitlines(), 1):
            where = f"{path}, row {number}"
            try:
                if line.strip():
                    video, start, end = line.split()
                    ambiguous = label == "Ambiguous"
                    found.labels.append(
                        Label(video, float(start), float(end), label, where, ambiguous)
                    )
            except ValueError:
                problems.error(where, f"{line!r} is not a video, a start and an end")
    videos = {label.video: label.where for label in found.labels if every_video or not label.ignore}
    for video, where in sorted(videos.items()):
        found.videos.append(Listed(video, where, "test" if "_test_" in video else "train"))
    only = {label.video for label in found.labels} - set(videos)
    problems.count("videos with only Ambiguous segments, left out", sorted(only))
    found.labels = [label for label in found.labels if label.video in videos]
    return found


def read_charades(folder: Path, problems: Problems) -> LabelSet:
    found = LabelSet(published=True)
    for split, path in _split_files(folder, "Charades_v1_train.csv", "Charades_v1_test.csv"):
        with problems.at(path):
            columns = {"video": "id", "actions": "actions", "length": "length"}
            table = read_table(path, columns, set(columns).issubset, "id, actions and length")
            lengths = read_numbers(table, ["length"], problems)["length"].tolist()
            for index, video in enumerate(table.columns["video"]):
                where = table.where(index)
                found.videos.append(Listed(video, where, split, duration=lengths[index]))
                for action in filter(None, table.columns["actions"][index].split(";")):
                    try:
                        label, start, end = action.split()
                        found.labels.append(Label(video, float(start), float(end), label, where))
                    except ValueError:
                        problems.error(where, f"{action!r} is not a class, a start and an end")
    return found


def read_epic(folder: Path, problems: Problems) -> LabelSet:
    """An action is labelled `0 take, 2 plate`: its verb and its noun, each by number and name."""
    found = LabelSet(published=True)
    files = _split_files(folder, "EPIC_100_train.csv", "EPIC_100_validation.csv")
    names = {part: _epic_names(folder, part) for part in ("verb", "noun")}
    facts: dict[str, tuple[float, float]] = {}
    for path in label_files(folder, "EPIC_100_video_info.csv"):
        columns = {"video": "videoid", "duration": "duration", "fps": "fps"}
        table = read_table(path, columns, set(columns).issubset, "video_id, duration and fps")
        sizes = (
            one.tolist() for one in read_numbers(table, ["duration", "fps"], problems).values()
        )
        facts = dict(zip(table.columns["video"], zip(*sizes, strict=True), strict=True))
    columns = {"video": "videoid", "start": "starttimestamp", "end": "stoptimestamp"}
    columns |= {"verb": "verbclass", "noun": "nounclass"}
    for split, path in files:
        with problems.at(path):
            table = read_table(path, columns, set(columns).issubset, "of EPIC_100_train.csv")
            times = read_numbers(table, ["start", "end"], problems)
            for index, video in enumerate(table.columns["video"]):
                ids = {part: table.columns[part][index] for part in names}
                label = ", ".join(
                    f"{n} {names[part].get(n, '')}".strip() for part, n in ids.items()
                )
                start, end = float(times["start"][index]), float(times["end"][index])
                found.labels.append(Label(video, start, end, label, table.where(index)))
            for video in sorted(set(table.columns["video"])):
                found.videos.append(Listed(video, str(path), split, None, *facts.get(video, ())))
    return found


def _epic_names(folder: Path, part: str) -> dict[str, str]:
    for path in label_files(folder, f"EPIC_100_{part}_classes.csv"):
        table = read_table(path, {"id": "id", "key": "key"}, {"id", "key"}.issubset, "id and key")
        return dict(zip(table.columns["id"], table.columns["key"], strict=True))
    return {}


def _split_files(folder: Path, train: str, test: str) -> list[tuple[str, Path]]:
    paths = {"train": next(label_files(folder, train), None)}
    paths["test"] = next(label_files(folder, test), None)
    found = [(split, path) for split, path in paths.items() if path]
    if len(found) == 1:
        raise UserError(f"it needs both {train} and {test}")
    return found


BENCHMARK_READERS = {  # by preset
    "thumos14": read_thumos,
    "multithumos": read_thumos,
    "charades": read_charades,
    "epic100": read_epic,
}
