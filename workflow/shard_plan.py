"""Which shards a dataset needs under some settings, and the jobs that make the missing ones."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

from agt.pipeline.dataset.load import Dataset
from agt.pipeline.dataset.row_timing import row_span
from agt.pipeline.dataset.videos import Video
from agt.pipeline.digests import digest
from agt.pipeline.features.recipe import feature_recipes
from agt.pipeline.features.store import StreamFolder, shard_name
from agt.pipeline.machine import gpu_count
from agt.pipeline.settings.schema import Settings
from agt.workflow.fingerprints import fingerprints
from agt.workflow.stage_code import stage_code

CALIBRATION_VIDEOS = 4


class ShardPlan:
    def __init__(self, dataset: Dataset, settings: Settings, store: Path) -> None:
        self.dataset, self.settings = dataset, settings
        self.recipes = [] if dataset.imported else feature_recipes(settings.features)
        keys = {recipe.stream: recipe.key for recipe in self.recipes}
        if dataset.imported:
            keys["imported"] = digest(settings.imported.plain(), sorted(settings.features.streams))
        self.folders = [
            StreamFolder(stream, key, stage_code(stream)).under(store)
            for stream, key in keys.items()
        ]
        self.prints = fingerprints(
            [path for video in dataset.videos for path in _files(video)],
            store / "_fingerprints.json",
        )
        self.sources: dict[str, dict[str, Any]] = {}
        for video in dataset.videos:
            with dataset.problems.at(_files(video)[0]):
                self.sources[video.name] = self._source(video)
        self.names = {
            name: shard_name(name, source["fingerprint"]) for name, source in self.sources.items()
        }
        made = [{path.name for path in folder.glob("*.parquet")} for folder in self.folders]
        self.made = set.intersection(*made)

    def shards(self, videos: list[Video]) -> dict[str, list[str]]:
        """Each video's shards, one for each stream."""
        folders = list(map(str, self.folders))
        return {v.name: [f"{folder}/{self.names[v.name]}" for folder in folders] for v in videos}

    def jobs(self, videos: list[Video]) -> list[dict[str, Any]]:
        """Batches of the videos that lack a shard. There are enough to give each GPU one."""
        missing = [self.sources[v.name] for v in videos if self.names[v.name] not in self.made]
        count = math.ceil(len(missing) / self.settings.compute.videos_per_job)
        count = min(len(missing), max(count, gpu_count()))
        training = self.dataset.split("train")
        spread = training[:: max(1, len(training) // CALIBRATION_VIDEOS)][:CALIBRATION_VIDEOS]
        shared = {
            "recipes": [asdict(recipe) for recipe in self.recipes],
            "folders": list(map(str, self.folders)),
            "calibrate_on": [str(video.file) for video in spread],
        }
        return [shared | {"sources": missing[first::count]} for first in range(count)]

    def _source(self, video: Video) -> dict[str, Any]:
        prints = [self.prints[path] for path in _files(video)]
        if not video.arrays:
            return {"video": video.name, "path": str(video.file), "fingerprint": prints[0]}
        span = row_span(video, self.settings.imported)
        source = {"video": video.name, "span": span, "duration": video.duration}
        return source | {
            "fingerprint": digest(prints, source),
            "paths": list(map(str, video.arrays)),
        }


def _files(video: Video) -> tuple[Path, ...]:
    return video.arrays or (Path(video.file or ""),)
