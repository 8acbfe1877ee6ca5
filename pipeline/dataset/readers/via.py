"""Temporal segments from the VGG Image Annotator, version 3: its project file and its CSV."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from agt.pipeline.dataset.readers.labels import Label, LabelSet
from agt.pipeline.errors import UserError
from agt.pipeline.settings.labels import Labels
from agt.pipeline.tables.cells import read_text, tidy

CSV_HEADER = "# CSV_HEADER ="
CSV_ATTRIBUTES = "# ATTRIBUTE ="


def read_via_project(path: Path, project: dict[str, Any], settings: Labels) -> LabelSet:
    segments = []
    for key, entry in project["metadata"].items():
        file = project["file"][str(project["view"][str(entry["vid"])]["fid_list"][0])]
        if entry["z"] and not entry["xy"]:
            segments.append((file["fname"], entry["z"], entry["av"], f"{path}, entry {key}"))
    return _labelled(segments, project["attribute"], settings)


def read_via_csv(path: Path, settings: Labels) -> LabelSet:
    header, attributes, segments = [], {}, []
    for number, line in enumerate(io.StringIO(read_text(path), newline=None), 1):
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
                segments.append((video, times, values, f"{path}, row {number}"))
    return _labelled(segments, attributes, settings)


def _labelled(segments: list[tuple], attributes: dict[str, Any], settings: Labels) -> LabelSet:
    """The label is an attribute's value. Of several attributes, `tiers` says which."""
    used = {key for segment in segments for key in segment[2]}
    names = {key: attributes.get(key, {}).get("aname", key) for key in used}
    wanted = settings.tiers or (tuple(names.values()) if len(names) == 1 else ())
    if names and not set(wanted) & set(names.values()):
        raise UserError(
            "name the attribute that holds your labels in config.yaml, as "
            f"`labels: {{tiers: [NAME]}}`. It has: {', '.join(sorted(names.values()))}"
        )
    found = LabelSet()
    for video, times, values, where in segments:
        for key, value in values.items():
            if names[key] in wanted:
                label = tidy(str(attributes.get(key, {}).get("options", {}).get(value, value)))
                found.labels.append(Label(video, float(times[0]), float(times[-1]), label, where))
    return found
