"""Temporal segments from the VGG Image Annotator, version 3: its project file and its CSV."""

import csv
import io
import json
from typing import Any

from agt.pipeline.dataset.readers.labels import Coding, Label, LabelFile, LabelSet
from agt.pipeline.dataset.readers.tiers import chosen_tiers
from agt.pipeline.tables.cells import read_text, tidy

CSV_HEADER = "# CSV_HEADER ="
CSV_ATTRIBUTES = "# ATTRIBUTE ="


def read_via_project(file: LabelFile, project: dict[str, Any]) -> LabelSet:
    segments = []
    for key, entry in project["metadata"].items():
        video = project["file"][str(project["view"][str(entry["vid"])]["fid_list"][0])]["fname"]
        if entry["z"] and not entry["xy"]:
            segments.append((video, entry["z"], entry["av"], f"{file.path}, entry {key}"))
    return _labelled(file, segments, project["attribute"])


def read_via_csv(file: LabelFile) -> LabelSet:
    header, attributes, segments = [], {}, []
    for number, line in enumerate(io.StringIO(read_text(file.path), newline=None), 1):
        if line.startswith(CSV_HEADER):
            header = line.removeprefix(CSV_HEADER).strip().split(",")
        elif line.startswith(CSV_ATTRIBUTES):
            attributes = json.loads(line.removeprefix(CSV_ATTRIBUTES))
        elif line.strip() and not line.startswith("#"):
            row = dict(zip(header, next(csv.reader([line])), strict=True))
            if "temporal_coordinates" in row:
                times = json.loads(row["temporal_coordinates"])
            else:
                times = [row["temporal_segment_start"], row["temporal_segment_end"]]
            if times and row.get("spatial_coordinates", "[]") == "[]":
                video, values = json.loads(row["file_list"])[0], json.loads(row["metadata"])
                segments.append((video, times, values, f"{file.path}, row {number}"))
    return _labelled(file, segments, attributes)


def _labelled(file: LabelFile, segments: list[tuple], attributes: dict[str, Any]) -> LabelSet:
    """The label is an attribute's value. Of several attributes, `tiers` says which."""
    used = {key for segment in segments for key in segment[2]}
    names = {key: attributes.get(key, {}).get("aname", key) for key in used}
    filled = sorted(set(names.values()))
    wanted = chosen_tiers(file, filled, filled, "attributes")
    coding = Coding(file.path, {}, loose=True)
    found = LabelSet(codings=[coding])
    for video, times, values, where in segments:
        coding.videos.setdefault(video, where)
        for key, value in values.items():
            if names[key] in wanted:
                label = tidy(str(attributes.get(key, {}).get("options", {}).get(value, value)))
                start, end = float(times[0]), float(times[-1])
                found.labels.append(Label(video, start, end, label, where, False, coding))
    return found
