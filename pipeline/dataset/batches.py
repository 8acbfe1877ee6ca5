"""Which shards a dataset has, and the batches of videos that `extract` has to go through."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from agt.pipeline.dataset.load import Dataset
from agt.pipeline.dataset.videos import Video
from agt.pipeline.errors import UserError
from agt.pipeline.features.fingerprints import FileFacts
from agt.pipeline.features.recipe import feature_recipes, source_names
from agt.pipeline.features.sources import CALIBRATION_VIDEOS, Batch, array_store, recipe_store
from agt.pipeline.machine import gpu_count
from agt.pipeline.problems import Problems
from agt.pipeline.settings.schema import Settings
from agt.pipeline.snapshots import FOLDER, snapshot


class FeaturePlan:
    def __init__(self, dataset: Dataset, settings: Settings, root: Path, facts: FileFacts) -> None:
        self.dataset, self.root, self.facts, self.timing = dataset, root, facts, settings.imported
        extracted = not dataset.imported or settings.imported.with_video
        self.recipes = feature_recipes(settings.features) if extracted else []
        self.by_file = defaultdict(list)  # the crops of one file come from one decoding
        for video in dataset.videos:
            self.by_file[video.file if extracted else video.name].append(video)
        self.queued: dict[str, str] = {}  # the batch that each video has been put in
        self._look()

    def _look(self) -> None:
        names = [
            f"video-{name}" if name in self.dataset.imported else name
            for name in source_names(self.recipes)
        ]
        self.stores = {
            name: recipe_store(self.root, one)
            for name, one in zip(names, self.recipes, strict=True)
        }
        self.stores |= {
            name: array_store(self.root, name, self.timing) for name in self.dataset.imported
        }
        self.found: dict[str, list[str | None]] = {}

    def _find(self, video: Video) -> list[str | None]:
        if video.name not in self.found:
            files = (video.arrays.get(name) or video.source for name in self.stores)
            pairs = zip(self.stores.values(), files, strict=True)
            self.found[video.name] = [one.find(self.facts.fingerprint(file)) for one, file in pairs]
        return self.found[video.name]

    def batches(self, videos: list[Video], size: int) -> list[str]:
        """Those that the videos wait for. There are enough to give each GPU one."""
        waiting = {self.queued[video.name] for video in videos if video.name in self.queued}
        if waiting and all((FOLDER / f"batch-{batch}.done").exists() for batch in waiting):
            self.facts = FileFacts(self.facts.memory)
            self._look()
            return []
        files, problems = {}, Problems()
        for video in videos:
            with problems.at(video.path):
                if (
                    video.name not in self.queued
                    and not video.absent
                    and not all(self._find(video))
                ):
                    key = video.file if self.recipes else video.name
                    files[key] = self.by_file[key]
        self.facts.save()
        problems.stop_on_errors()
        count = min(len(files), max(math.ceil(len(files) / size), gpu_count()))
        for first in range(count):
            waiting.add(self._queue([v for own in list(files.values())[first::count] for v in own]))
        return sorted(waiting)

    def _queue(self, videos: list[Video]) -> str:
        training = [video for video in self.dataset.split("train") if video.file]
        spread = training[:: max(1, len(training) // CALIBRATION_VIDEOS)][:CALIBRATION_VIDEOS]
        batch = Batch(
            root=self.root,
            recipes=self.recipes,
            videos=[video.source for video in videos] if self.recipes else [],
            calibrate_on=[video.source for video in spread] if self.recipes else [],
            timing=self.timing,
            arrays={
                name: [video.arrays[name] for video in videos] for name in self.dataset.imported
            },
        )
        path = snapshot("batch", batch.plain())
        path.with_suffix(".done").unlink(missing_ok=True)  # the same videos were in need before
        name = path.stem.removeprefix("batch-")
        self.queued |= dict.fromkeys((video.name for video in videos), name)
        return name

    def shards(self, videos: list[Video]) -> dict[str, Any]:
        found = {video.name: self._find(video) for video in videos if not video.absent}
        self.facts.save()
        if changed := [name for name, shards in found.items() if not all(shards)]:
            raise UserError(f"{changed[0]} changed during this run. Run the command again.")
        crops = list(dict.fromkeys(video.crop for video in videos))
        return {"sources": list(self.stores), "videos": found, "crops": crops}
