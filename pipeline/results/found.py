"""What `detect` leaves for the later stages, which never read the CSV that people may edit."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from agt.pipeline.detections import write_csv
from agt.pipeline.files import atomic_write, read_json, write_json


@dataclass(frozen=True)
class Found:
    candidates: pd.DataFrame  # each video's best first
    events: pd.DataFrame  # once loaded, by video and time
    durations: dict[str, float]
    classes: list[str]
    # For each model: its `threshold`, whether its events are `decoded`, and its `videos`' graphs.
    graphs: list[dict[str, Any]]

    def save(self, csv: Path, found: Path, details: Path) -> None:
        write_csv(self.candidates, csv)
        both = [self.candidates.assign(event=False), self.events.assign(event=True)]
        with atomic_write(found) as path:
            pd.concat(both, ignore_index=True).to_parquet(path)
        rest = {"durations": self.durations, "classes": self.classes, "graphs": self.graphs}
        write_json(details, rest, indent=None)

    @classmethod
    def load(cls, found: list[Path], details: list[Path]) -> Self:
        """Several splits' or folds' together."""
        parts = list(map(read_json, details))
        table = pd.concat(map(pd.read_parquet, found), ignore_index=True)
        event = table.pop("event")
        return cls(
            table[~event].reset_index(drop=True),
            table[event].sort_values(["video", "start", "end"], ignore_index=True),
            {name: duration for part in parts for name, duration in part["durations"].items()},
            sorted({name for part in parts for name in part["classes"]}),
            [graphs for part in parts for graphs in part["graphs"]],
        )

    def timed_as(self, videos: dict[str, dict[str, Any]]) -> Self:
        """With the durations that the dataset states, which a benchmark's own scorer uses."""
        stated: dict = {
            name: one["duration"] or self.durations.get(name) for name, one in videos.items()
        }
        return replace(self, durations=stated)


def groups_of(videos: dict[str, dict[str, Any]]) -> dict[str, str]:
    return {name: video["group"] for name, video in videos.items() if video["group"]}
