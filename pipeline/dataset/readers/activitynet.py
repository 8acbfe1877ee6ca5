"""ActivityNet-style JSON, and the variant in which MultiTHUMOS circulates."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from agt.pipeline.dataset.readers.labels import Coding, Label, LabelSet
from agt.pipeline.dataset.video_list import SPLIT_WORDS, Listed
from agt.pipeline.problems import Problems
from agt.pipeline.tables.cells import tidy


def read_activitynet(path: Path, document: dict[str, Any], problems: Problems) -> LabelSet:
    found = LabelSet(published=True, codings=[coding := Coding(path, {}, loose=True)])
    labelled = set()
    for video, entry in document.get("database", document).items():
        where = f"{path}, {video}"
        segments: list[tuple]
        if "actions" in entry:
            segments = [(str(label), start, end) for label, start, end in entry["actions"]]
        else:
            segments = [(str(one["label"]), *one["segment"]) for one in entry["annotations"]]
        for label, start, end in segments:
            ambiguous = label == "Ambiguous"
            found.labels.append(
                Label(video, float(start), float(end), tidy(label), where, ambiguous, coding)
            )
        split = SPLIT_WORDS.get(str(entry.get("subset")).lower())
        if split is None and entry.get("subset"):
            problems.error(where, f"subset {entry['subset']!r} is not training, validation or test")
        sizes: dict = {key: float(entry[key]) for key in ("duration", "fps") if entry.get(key)}
        found.videos.append(Listed(video, where, split, None, **sizes))
        if segments:
            coding.videos[video] = where
            labelled.add(split)
    # THUMOS14 trains on its "validation" videos; ActivityNet tests on them, its own being secret.
    if "validation" in labelled and len(labelled) == 2:
        role = found.validation_as = "train" if "test" in labelled else "test"
        problems.notes.append(f"{path} has no {role} labels, so its validation videos serve")
        found.videos = [
            replace(one, split=role) if one.split == "validation" else one
            for one in found.videos
            if one.split != role
        ]
    return found
