"""A dataset as the stages are told about it."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic_core import to_jsonable_python

from agt.extract.arrays import describe_array
from agt.pipeline.dataset.batches import FeaturePlan
from agt.pipeline.dataset.check import check_splits
from agt.pipeline.dataset.check.labels import check_labels
from agt.pipeline.dataset.check.media import check_media
from agt.pipeline.dataset.check.summary import describe, to_extract
from agt.pipeline.dataset.load import Dataset, load_dataset
from agt.pipeline.dataset.splits import assign_folds, pins_file
from agt.pipeline.errors import UserError
from agt.pipeline.features.fingerprints import FileFacts
from agt.pipeline.settings.schema import Settings
from agt.pipeline.snapshots import snapshot
from agt.workflow.planning.runs import Run


@dataclass(frozen=True)
class DataPlan:
    dataset: Dataset
    settings: Settings  # of which only the sections about data are used
    features: FeaturePlan
    written: dict[str, Path] = field(default_factory=dict)  # a sweep asks for these many times

    @classmethod
    def load(cls, run: Run, settings: Settings) -> Self:
        """Read and check the dataset. Every problem is shown at once, before any job starts."""
        facts = FileFacts(run.store / "_files.json")
        dataset = load_dataset(run.data, settings, pins_file(run.dataset), facts)
        check_media(dataset, settings, describe_array)
        check_labels(dataset)
        if dataset.problems.errors and not run.folded:
            check_splits(dataset, settings)
        facts.save()
        dataset.problems.stop_on_errors()
        return cls(dataset, settings, FeaturePlan(dataset, settings, run.store, facts))

    @cached_property
    def folds(self) -> list[set[str]]:
        return assign_folds(self.dataset.groups(), self.settings.split.folds)

    @cached_property
    def unfolded(self) -> Self:
        """With the dataset's own splits, which a cross-validation has no need of."""
        return self._with(replace(self.dataset, problems=deepcopy(self.dataset.problems)), False)

    def fold(self, number: int | None) -> Self:
        """One fold's splits, or for None, every labelled video as a test video."""
        if number is None:
            everyone = self.dataset.testing_on(set().union(*self.folds))
            return replace(self, dataset=everyone, written={})
        if number > len(self.folds):
            raise UserError(f"There is no fold {number}: there are {len(self.folds)}.")
        return self._with(self.dataset.testing_on(self.folds[number - 1]), True)

    def _with(self, dataset: Dataset, fold: bool) -> Self:
        check_splits(dataset, self.settings, fold)
        dataset.problems.stop_on_errors()
        return replace(self, dataset=dataset, written={})

    def check(self) -> dict[str, Any]:
        videos = to_jsonable_python(to_extract(self.dataset, self.settings))
        return {"text": describe(self.dataset, self.settings), "videos": videos}

    def labels(self, split: str) -> Path:
        if split not in self.written:
            videos, table = self.dataset.split(split), self.dataset.split_labels(split)
            values = {
                "videos": [video.name for video in videos],
                "table": {name: column.tolist() for name, column in table.items()},
                "labelled": {v.name: v.labelled for v in videos if v.labelled is not None},
            }
            self.written[split] = snapshot(f"labels-{split}", values)
        return self.written[split]

    def videos(self, splits: Sequence[str], files: bool) -> dict[str, dict[str, Any]]:
        return {
            video.name: {"split": video.split, "group": video.group, "duration": video.stated}
            | ({"file": video.file.as_posix()} if files and video.file else {})
            for video in self.dataset.videos
            if video.split in splits
        }
