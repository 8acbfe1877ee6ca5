"""Which shards a dataset needs under some settings, and the jobs that make the missing ones."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

from agt.pipeline.dataset.load import Dataset
from agt.pipeline.dataset.row_timing import row_span
from agt.pipeline.dataset.videos import Video
from agt.pipeline.digests import digest
from agt.pipeline.features.fingerprints import FileFacts, Fingerprint
from agt.pipeline.features.recipe import extraction_code, feature_recipes
from agt.pipeline.features.store import ShardStore
from agt.pipeline.machine import gpu_count
from agt.pipeline.settings.schema import Settings
from agt.workflow.stage_code import stage_code

CALIBRATION_VIDEOS = 4


class ShardPlan:
    def __init__(self, dataset: Dataset, settings: Settings, store: Path) -> None:
        self.dataset, self.settings = dataset, settings
        self.recipes = [] if dataset.imported else feature_recipes(settings.features)
        keys = {recipe.stream: recipe.key for recipe in self.recipes}
        if dataset.imported:
            keys["imported"] = digest(settings.imported.plain(), sorted(settings.features.streams))
        code = stage_code("imported") if dataset.imported else extraction_code()
        self.stores = [ShardStore.of_dataset(store, name, key, code) for name, key in keys.items()]
        self.folders = [one.folder for one in self.stores]
        self.facts = FileFacts(store / "_files.json")
        self.sources: dict[str, dict[str, Any]] = {}
        for video in dataset.videos:
            with dataset.problems.at(_files(video)[0]):
                self.sources[video.name] = self._source(video)
        self.prints = {
            v.name: Fingerprint(self.facts, _files(v)[0], self.sources[v.name]["reading"])
            for v in dataset.videos
            if v.name in self.sources
        }

    def shards(self, videos: list[Video]) -> dict[str, list[str]]:
        """Each video's shards, one for each stream."""
        return {
            v.name: [str(one.new_shard(v.name, self.prints[v.name])) for one in self.stores]
            for v in videos
        }

    def jobs(self, videos: list[Video]) -> list[dict[str, Any]]:
        """Batches of the videos that lack a shard. There are enough to give each GPU one."""
        wanted = self.shards(videos)
        self.facts.save()
        missing = [self.sources[v] for v in wanted if not all(Path(s).exists() for s in wanted[v])]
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
        if not video.arrays:
            return {"video": video.name, "path": str(video.file), "reading": {}}
        timing = {"span": row_span(video, self.settings.imported), "duration": video.duration}
        others = [Fingerprint(self.facts, path).full for path in video.arrays[1:]]
        paths = list(map(str, video.arrays))
        return timing | {"video": video.name, "paths": paths, "reading": timing | {"with": others}}


def _files(video: Video) -> tuple[Path, ...]:
    return video.arrays or (Path(video.file or ""),)
