"""The list that goes with a CSV of events, which alone cannot show a video that had none."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from agt.pipeline.detections import unprotected, write_csv
from agt.pipeline.problems import Problems
from agt.pipeline.tables.cells import read_table
from agt.pipeline.tables.numbers import read_numbers

CLASS_SEPARATOR = " | "


class Coverage(NamedTuple):
    durations: dict[str, float | None]  # of the videos that were done
    groups: dict[str, str]
    classes: list[str]
    undone: list[str]


def list_file(events: Path) -> Path:
    return events.with_suffix(".videos.csv")


def write_video_list(
    events_file: Path,
    events: pd.DataFrame,
    durations: Mapping[str, float | None],
    classes: Iterable[str],
    groups: Mapping[str, str] | None = None,
    undone: Mapping[str, str] | None = None,
) -> None:
    """`durations` has the videos that were done, and `undone` says why each other one was not."""
    counts, names = events["video"].value_counts(), CLASS_SEPARATOR.join(classes)
    rows: list[dict] = [
        {
            "video": video,
            "status": "done",
            "events": counts.get(video, 0),
            "duration": round(seconds or 0, 3) or None,
        }
        | {"group": (groups or {}).get(video), "classes": names}
        for video, seconds in durations.items()
    ]
    rows += [{"video": video, "status": why} for video, why in (undone or {}).items()]
    table = pd.DataFrame(
        rows, columns=["video", "status", "events", "duration", "group", "classes"]
    )
    write_csv(table.astype({"events": "Int64", "duration": float}), list_file(events_file))


def read_video_list(events_file: Path) -> Coverage | None:
    if not (path := list_file(events_file)).exists():
        return None
    problems, wanted = Problems(), ("video", "status", "duration", "group", "classes")
    with problems.at(path):
        table = read_table(
            path, {name: name for name in wanted}, set(wanted).issubset, ", ".join(wanted)
        )
        seconds = read_numbers(table, ["duration"], problems)["duration"].tolist()
    problems.stop_on_errors()
    cells = (
        pd.DataFrame(table.columns, dtype=str).fillna("").map(unprotected).assign(duration=seconds)
    )
    done = cells[cells["status"] == "done"].set_index("video")
    classes = {name for names in done["classes"] for name in names.split(CLASS_SEPARATOR) if name}
    durations = {
        video: seconds if seconds > 0 else None for video, seconds in done["duration"].items()
    }
    return Coverage(
        durations,
        done["group"][done["group"] != ""].to_dict(),
        sorted(classes),
        list(cells["video"][cells["status"] != "done"]),
    )
