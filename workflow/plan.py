"""Planning a run: each stage's key, from exactly what its result depends on, and its ticket."""

from collections.abc import Mapping
from typing import Any

from agt.pipeline.dataset.check import check_dataset
from agt.pipeline.dataset.load import SPLITS, Dataset, load_dataset
from agt.pipeline.dataset.splits import pins_file
from agt.pipeline.dataset.videos import Video
from agt.pipeline.digests import digest
from agt.pipeline.settings.config import Config
from agt.pipeline.settings.schema import Settings
from agt.workflow.shard_plan import ShardPlan
from agt.workflow.stage_code import stage_code
from agt.workflow.tickets import Run, issue

DATA_SETTINGS = {"preset", "labels", "split", "imported", "features"}
TRAINING_SETTINGS = {"recipe", "model", "loss", "train"}


class Planner:
    """Plans each run once. Runs with the same data settings share their extraction jobs."""

    def __init__(self, overrides: Mapping[str, Any]) -> None:
        self.overrides = overrides
        self.data: dict[str, tuple[ShardPlan, dict[str, list[str]]]] = {}
        self.markers: dict[str, dict[str, list[str]]] = {}
        self.due: set[tuple[str, str]] = set()  # the runs' stages that are out of date
        self.score_keys: dict[str, str] = {}

    def require(self, run: Run, stage: str) -> None:
        """See that the stage's ticket is written."""
        if stage == "table":
            self._plan_table(run)
        elif run.name not in self.markers:
            self._plan(run)

    def pending(self, run: str, split: str) -> list[str]:
        """The outputs of the extraction jobs that a planned run's split is waiting for."""
        return self.markers.get(run, {}).get(split, [])

    def members(self, sweep: Run) -> list[Run]:
        names = Config(sweep.data, self.overrides).members(sweep.experiment or "")
        return [Run(f"{sweep.name}/{name}") for name in names]

    def _plan(self, run: Run) -> None:
        settings = Config(run.data, self.overrides).settings(run.experiment, run.member)
        plain = settings.plain()
        data_settings = {name: plain[name] for name in DATA_SETTINGS}
        if (data_key := digest(run.dataset, data_settings)) not in self.data:
            self.data[data_key] = _plan_data(run, settings)
        shards, markers = self.data[data_key]
        self.markers[run.name] = markers
        dataset = shards.dataset
        keys: dict[str, str] = {}

        def stage(
            name: str, after: list[str], *depends: Any, again: bool = False, **given: Any
        ) -> None:
            """`given` is handed to the job; it, `depends` and the stages before make the key."""
            before = {earlier: keys[earlier] for earlier in after}
            keys[name] = digest(before, depends, given)
            again = again or any((run.name, earlier) in self.due for earlier in after)
            if issue(run, name, keys[name], {"settings": plain, "after": before} | given, again):
                self.due.add((run.name, name))

        labels = {split: _label_digest(dataset, split) for split in SPLITS}
        files = {split: shards.shards(dataset.split(split)) for split in labels}
        trained_on: dict[str, Any] = {"train": files["train"], "validation": files["validation"]}
        test = dataset.split("test")
        remarks = dataset.problems.notes, [video.group for video in dataset.videos]
        stage("prepare", [], stage_code("prepare"), data_settings, labels, files, remarks)
        stage("features", [], folders=list(map(str, shards.folders)), again=any(markers.values()))
        stage(
            "train",
            [],
            stage_code("train"),
            {name: plain[name] for name in TRAINING_SETTINGS},
            (labels["train"], labels["validation"]),
            again=bool(markers["train"]),
            **trained_on,
        )
        stage("package", ["train"], stage_code("detect"), plain["detect"], **trained_on)
        stage("detect", ["package"], again=bool(markers["test"]), test=files["test"])
        tested: dict[str, Any] = {
            "test": files["test"],
            "durations": {v.name: v.duration for v in test},
        }
        scoring = stage_code("score"), plain["score"], labels["test"]
        stage("score", ["detect"], scoring, **tested)
        links = {video.name: str(video.file) for video in test if video.file}
        stage("report", ["score"], stage_code("report"), links=links, **tested)
        stage("submission", ["detect"], stage_code("submission"), settings.preset, **tested)
        self.score_keys[run.name] = keys["score"]

    def _plan_table(self, sweep: Run) -> None:
        members = Config(sweep.data, self.overrides).members(sweep.experiment or "")
        runs = self.members(sweep)
        for run in runs:
            self.require(run, "score")
        key = digest([self.score_keys[run.name] for run in runs], members, stage_code("table"))
        issue(sweep, "table", key, {"after": {}, "members": members})


def _plan_data(run: Run, settings: Settings) -> tuple[ShardPlan, dict[str, list[str]]]:
    dataset = load_dataset(run.data, settings, pins_file(run.dataset))
    shards = ShardPlan(dataset, settings, run.store)
    if dataset.problems.errors:
        check_dataset(dataset, settings)  # so that every problem is shown at once
        dataset.problems.stop_on_errors()
    # The test videos have jobs of their own, so that a new one does not set off training.
    parts: dict[str, list[Video]] = {"train": [], "test": []}
    for video in dataset.videos:
        parts["test" if video.split == "test" else "train"].append(video)
    markers: dict[str, list[str]] = {"train": [], "test": []}
    for part, videos in parts.items():
        for batch in shards.jobs(videos):
            job = f"extract-{digest(batch)}"
            issue(
                run, job, digest(batch), {"settings": settings.plain(), "after": {}} | batch, True
            )
            markers[part].append(str(run.work / f"{job}.done"))
    return shards, markers


def _label_digest(dataset: Dataset, split: str) -> str:
    return digest([column.tolist() for _, column in dataset.split_labels(split).items()])
