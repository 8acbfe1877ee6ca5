"""What `detect` leaves for the later stages, which never read the CSV that people may edit."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from agt.pipeline.detections import write_csv
from agt.pipeline.files import atomic_write, read_json, write_json


@dataclass(frozen=True)
class Found:
    table: pd.DataFrame  # every candidate, with `event` true for those that a user is given
    durations: dict[str, float]
    classes: list[str]
    graphs: list[dict[str, Any]]  # for each model, its `threshold` and the graphs of its `videos`

    @property
    def candidates(self) -> pd.DataFrame:
        return self.table.drop(columns="event")

    @property
    def events(self) -> pd.DataFrame:
        events = self.candidates[self.table["event"]]
        return events.sort_values(["video", "start", "end"], ignore_index=True)

    def save(self, csv: Path, found: Path, details: Path) -> None:
        write_csv(self.candidates, csv)
        with atomic_write(found) as path:
            self.table.to_parquet(path)
        write_json(details, {k: v for k, v in vars(self).items() if k != "table"}, indent=None)

    @classmethod
    def load(cls, found: list[Path], details: list[Path]) -> Self:
        """Several splits' or folds' together."""
        parts = list(map(read_json, details))
        return cls(
            pd.concat(map(pd.read_parquet, found), ignore_index=True),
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
