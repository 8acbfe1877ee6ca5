"""A prediction's output, kept up to date as videos finish."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from agt.eval.exports.movie import Frames
from agt.eval.exports.predictions import prediction_files, write_predictions
from agt.pipeline.digests import digest, file_state
from agt.pipeline.media.containers import VideoFile
from agt.pipeline.results.event_files import list_file, write_video_list
from agt.pipeline.results.outputs import Outputs


class RunningOutput:
    """`listed` puts the list of videos beside a CSV. `frames` gives a video's, for an .mp4."""

    def __init__(
        self,
        path: Path,
        videos: dict[str, VideoFile],
        classes: list[str],
        guard: Outputs,
        frames: Callable[[VideoFile], Frames],
        listed: bool,
    ) -> None:
        self.path, self.videos, self.classes, self.guard = path, videos, classes, guard
        self.frames = frames
        self.files = prediction_files(path, list(videos))
        self.listing = [list_file(path)] * (listed and path.suffix.lower() == ".csv")
        for file in {*self.files.values(), *self.listing}:  # before the long work
            guard.require_free(file)
        path.parent.mkdir(parents=True, exist_ok=True)
        self.tables: dict[str, pd.DataFrame] = {}
        self.durations: dict[str, float] = {}
        self.unwritten: set[Path] = set()
        self.due = 0.0

    def add(self, name: str, table: pd.DataFrame, duration: float) -> None:
        self.tables[name], self.durations[name] = table, duration
        self.unwritten.add(self.files[name])
        if (started := time.monotonic()) >= self.due:
            self.write()
            # One file for all is written again each time, which must not take over the run.
            self.due = started + 10 * (time.monotonic() - started) * (self.files[name] == self.path)

    def write(self) -> None:
        while self.unwritten:
            file = self.unwritten.pop()
            names = [
                name for name in self.videos if self.files[name] == file and name in self.tables
            ]
            table = pd.concat([self.tables[name] for name in names], ignore_index=True)
            source = ""
            if file.suffix.lower() == ".mp4":  # drawing takes minutes, so it is not repeated
                video = self.videos[names[0]]
                source = digest(table.to_csv(), self.classes, file_state(video.path), video.reading)
            if not source or self.guard.made_from(file) != source:
                write = partial(self._write, table, names, file)
                self.guard.write([file, *self.listing], write, source)

    def _write(self, table: pd.DataFrame, names: list[str], file: Path) -> None:
        durations = {name: self.durations[name] for name in names}
        write_predictions(
            table,
            {name: self.videos[name].path for name in names},
            file,
            classes=self.classes,
            durations=durations,
            frames=lambda name: self.frames(self.videos[name]),
        )
        if not self.listing and file.suffix.lower() == ".csv":
            list_file(file).unlink(missing_ok=True)  # it would pass these candidates off as events
        if self.listing:
            undone = {name: "not done" for name in self.videos if name not in durations}
            write_video_list(file, table, durations, self.classes, undone=undone)
