"""Writing detections for other programs: players, ELAN, and the benchmarks' own scorers."""

import html
import os
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
import pandas as pd

from agt.eval.metrics.protocols import CHARADES_FRAMES, epic_ids, frame_values
from agt.pipeline.dataset.readers.detections import THUMOS_CLASSES
from agt.pipeline.detections import COLUMNS, write_csv
from agt.pipeline.errors import UserError
from agt.pipeline.files import atomic_write, write_json, write_text

CHARADES_CLASSES = [f"c{number:03d}" for number in range(157)]
PREDICTION_ENDINGS = (".csv", ".json", ".eaf", ".srt", ".vtt")


def prediction_files(path: Path, videos: list[str]) -> dict[str, Path]:
    """Where each video's results go. ELAN and subtitle files hold one video each."""
    if path.suffix.lower() not in PREDICTION_ENDINGS:
        raise UserError(f"The output's name must end in one of {', '.join(PREDICTION_ENDINGS)}.")
    if path.suffix.lower() in (".csv", ".json") or len(videos) == 1:
        return dict.fromkeys(videos, path)
    return {video: path.with_suffix("") / f"{video}{path.suffix}" for video in videos}


def write_predictions(table: pd.DataFrame, videos: Mapping[str, Path], path: Path) -> None:
    """The format follows from the file's ending."""
    files, ending = prediction_files(path, list(videos)), path.suffix.lower()
    if ending == ".csv":
        write_csv(table, path)
    elif ending == ".json":
        write_activitynet(table, list(videos), path)
    else:
        for video, target in files.items():
            events = table[table["video"] == video].sort_values(["start", "end"])
            if ending == ".eaf":
                _write_elan(events, videos[video], target)
            else:
                write_text(target, _subtitles(events, ending == ".vtt"))


def write_activitynet(table: pd.DataFrame, videos: list[str], path: Path) -> None:
    results: dict[str, list] = {video: [] for video in videos}
    for video, start, end, label, score in zip(*(table[c].tolist() for c in COLUMNS), strict=True):
        results[video].append({"label": label, "score": score, "segment": (start, end)})
    write_json(
        path, {"version": "VERSION 1.3", "results": results, "external_data": {}}, indent=None
    )


def write_submission(
    table: pd.DataFrame, videos: Mapping[str, float], benchmark: str | None, folder: Path
) -> None:
    """The file that the benchmark's own scorer reads. `videos` gives their durations."""
    path = folder / ("detections.txt" if benchmark in ("thumos14", "charades") else "test.json")
    if benchmark == "thumos14":
        numbers = {label: number for number, label in THUMOS_CLASSES.items()}
        rows = table.assign(label=table["label"].map(numbers)).itertuples(index=False)
        write_text(path, "".join(" ".join(map(str, row)) + "\n" for row in rows))
    elif benchmark == "charades":
        values = np.maximum(frame_values(table, videos, CHARADES_CLASSES), 0)
        lines = (
            f"{video} {frame + 1} {' '.join(f'{score:g}' for score in scores[frame].tolist())}\n"
            for video, scores in zip(videos, values, strict=True)
            for frame in range(CHARADES_FRAMES)
        )
        write_text(path, "".join(lines))
    elif benchmark == "epic100":
        results: dict[str, list] = {video: [] for video in videos}
        for row in table.itertuples():
            verb, noun = epic_ids(row.label)
            entry = {"verb": verb, "noun": noun, "action": f"{verb},{noun}", "score": row.score}
            results[row.video].append(entry | {"segment": [row.start, row.end]})
        levels = {"sls_pt": 2, "sls_tl": 3, "sls_td": 3}  # see docs/benchmarks/epic100.md
        write_json(
            path,
            {"version": "0.2", "challenge": "action_detection", **levels, "results": results},
            indent=None,
        )
    else:
        write_activitynet(table, list(videos), path)


def _subtitles(events: pd.DataFrame, web: bool) -> str:
    """A cue for each stretch with the same events, as many players show one cue at a time."""

    def clock(seconds: float) -> str:
        minutes, rest = divmod(round(seconds * 1000), 60_000)
        text = f"{minutes // 60:02d}:{minutes % 60:02d}:{rest / 1000:06.3f}"
        return text if web else text.replace(".", ",")

    # SubRip has no escapes, so a word joiner keeps a bracket from opening a tag.
    labels = [
        html.escape(label, False) if web else label.replace("<", "<\u2060").replace("{", "{\u2060")
        for label in events["label"].str.replace(r"\s+", " ", regex=True)
    ]
    starts, ends = events["start"].to_numpy(), events["end"].to_numpy()
    times = np.unique([starts, ends]).tolist()
    cues: list[str] = []
    for start, end in pairwise(times):
        if shown := {
            labels[index]: 0 for index in np.flatnonzero((starts <= start) & (ends >= end))
        }:
            cues.append(f"{len(cues) + 1}\n{clock(start)} --> {clock(end)}\n{', '.join(shown)}\n\n")
    return "WEBVTT\n\n" * web + "".join(cues)


def _write_elan(events: pd.DataFrame, video: Path, path: Path) -> None:
    """A tier for each label, and more where its events overlap, which ELAN forbids on one tier."""
    root = Element("ANNOTATION_DOCUMENT", AUTHOR="agt", FORMAT="3.0", VERSION="3.0")
    root.set("DATE", datetime.now(UTC).isoformat(timespec="seconds"))
    schema = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
    root.set(schema, "http://www.mpi.nl/tools/elan/EAFv3.0.xsd")
    SubElement(
        SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds"),
        "MEDIA_DESCRIPTOR",
        MEDIA_URL=video.absolute().as_uri(),
        RELATIVE_MEDIA_URL=f"./{quote(os.path.relpath(video, path.parent))}",
        MIME_TYPE="video/mp4" if video.suffix.lower() == ".mp4" else "video/*",
    )
    order = SubElement(root, "TIME_ORDER")
    times = sorted(round(time * 1000) for time in [*events["start"], *events["end"]])
    slots: dict[int, list[str]] = {}
    for number, time in enumerate(times, 1):
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=f"ts{number}", TIME_VALUE=str(time))
        slots.setdefault(time, []).append(f"ts{number}")
    tiers: dict[str, Element] = {}
    busy: dict[str, float] = {}
    for number, event in enumerate(events.itertuples(), 1):
        name, lane = event.label, 1
        while busy.get(name, 0) > event.start:
            lane += 1
            name = f"{event.label} ({lane})"
        if name not in tiers:
            tiers[name] = SubElement(root, "TIER", TIER_ID=name, LINGUISTIC_TYPE_REF="event")
        busy[name] = event.end
        entry = SubElement(
            SubElement(tiers[name], "ANNOTATION"),
            "ALIGNABLE_ANNOTATION",
            ANNOTATION_ID=f"a{number}",
            TIME_SLOT_REF1=slots[round(event.start * 1000)].pop(),
            TIME_SLOT_REF2=slots[round(event.end * 1000)].pop(0),
        )
        SubElement(entry, "ANNOTATION_VALUE").text = event.label
    SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="event", TIME_ALIGNABLE="true")
    indent(root)
    with atomic_write(path) as partial:
        ElementTree(root).write(partial, "UTF-8", xml_declaration=True)
