"""What the rules call for their inputs: snapshots of a run's data and settings, and file names."""

import atexit
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from agt.pipeline.digests import digest
from agt.pipeline.errors import UserError
from agt.pipeline.files import read_json
from agt.pipeline.machine import gpu_count, usable_cores
from agt.pipeline.results.locks import lock_runs
from agt.pipeline.settings.config import Config, merged
from agt.pipeline.settings.schema import Settings
from agt.pipeline.snapshots import FOLDER, snapshot, snapshot_folder
from agt.pipeline.tracking.params import run_params
from agt.workflow.planning.data import DataPlan
from agt.workflow.planning.runs import Run

DATA_SETTINGS = {"preset", "labels", "split", "imported", "features"}
TRAIN_THREADS = 4  # the models are too small to use more
PLAN_VARIABLE = "AGT_PLAN"  # the folder of planning's answers; jobs inherit it, on any node


def question(method: Callable[..., Any]) -> Callable[..., Callable[[Any], Any]]:
    """Make a method return a function for a rule, which calls it with the first wildcard too.

    A cluster's node reads the Snakefile again. It gets the answers that planning gave, whatever
    has become of the user's files since.
    """

    def answer(plan: Plan, wildcard: str, given: tuple, options: dict[str, Any]) -> Any:
        record = plan.answers / digest(method.__name__, wildcard, given, options)
        try:
            if plan.planning:
                found = method(plan, wildcard, *given, **options)
                record.write_text(json.dumps(found, default=Path.as_posix))
            return read_json(record)
        except (UserError, OSError) as error:
            sys.exit(str(error))  # any exception would be shown with a traceback

    return lambda plan, *given, **options: lambda cards: answer(plan, cards[0], given, options)


class Plan:
    def __init__(self, workflow: Any, overrides: dict[str, Any], checkpoints: Any) -> None:
        self.overrides = merged(overrides, json.loads(os.environ.get("AGT_SET", "{}")))
        self.workflow, self.checkpoints = workflow, checkpoints
        self.planning, self.cores = workflow.is_main_process, usable_cores()
        self.config = cache(lambda folder: Config(folder, self.overrides))
        self.runs: dict[str, tuple[Settings, DataPlan]] = {}
        self.data: dict[str, DataPlan] = {}  # runs with the same data settings share one
        self.batch_runs: dict[str, str] = {}  # for each batch, the run that first asked for it
        if self.planning:
            os.environ[PLAN_VARIABLE] = tempfile.mkdtemp(prefix="plan-", dir=snapshot_folder())
            atexit.register(shutil.rmtree, os.environ[PLAN_VARIABLE], ignore_errors=True)
            if workflow.non_local_exec is False and workflow.resource_settings.cores:
                self.cores = usable_cores(workflow.resource_settings.cores)
                workflow.register_resource("_cores", self.cores)
        self.answers = Path(os.environ.get(PLAN_VARIABLE, ""))

    def lock(self) -> None:
        try:
            self.held = lock_runs(self.runs)
        except UserError as error:
            sys.exit(str(error))

    def _run(self, name: str) -> tuple[Settings, DataPlan]:
        if name not in self.runs:
            run = Run.named(name)
            settings = self.config(run.data).settings(run.experiment, run.member)
            key = digest(run.dataset, settings.model_dump(mode="json", include=DATA_SETTINGS))
            data = self.data[key] = self.data.get(key) or DataPlan.load(run, settings)
            self.runs[name] = settings, data.fold(run.fold) if run.folded else data.unfolded
        return self.runs[name]

    @question
    def settings(self, run: str, *sections: str) -> Path:
        plain = self._run(run)[0].plain()
        return snapshot("settings", {name: plain[name] for name in sections})

    @question
    def compute(self, run: str, name: str) -> Any:
        """A value for `resources`, which Snakemake does not rerun a job for."""
        return getattr(self._run(run)[0].compute, name)

    @question
    def forced(self, run: str) -> int:
        asked = self.workflow.dag_settings
        return int(bool(asked.forceall or asked.forcetargets or asked.forcerun))

    @question
    def params(self, run: str) -> Path:
        """The settings that have a bearing on the run, for MLflow and the report."""
        settings, data = self._run(run)
        return snapshot("params", run_params(settings, data.dataset, Run.named(run).folded))

    @question
    def check(self, run: str) -> Path:
        return snapshot("check", self._run(run)[1].check())

    @question
    def labels(self, run: str, split: str) -> Path:
        return self._run(run)[1].labels(split)

    @question
    def videos(self, run: str, *splits: str, files: bool = False) -> Path:
        return snapshot("videos", self._run(run)[1].videos(splits, files))

    @question
    def shards(self, run: str, *splits: str) -> Path:
        """The list of shards, once the videos that need it have been through `extract`."""
        settings, data = self._run(run)
        videos = [video for video in data.dataset.videos if video.split in splits]
        if batches := data.features.batches(videos, settings.compute.videos_per_job):
            self.batch_runs |= {one: self.batch_runs.get(one, run) for one in batches}
            key = snapshot("batches", batches).stem.removeprefix("batches-")
            (FOLDER / f"batches-{key}.done").unlink(missing_ok=True)
            self.checkpoints.extracted.get(batches=key)  # raises; Snakemake asks again afterwards
        return snapshot("shards", data.features.shards(videos))

    @question
    def batches(self, key: str) -> list[Path]:
        return [FOLDER / f"batch-{one}.done" for one in read_json(FOLDER / f"batches-{key}.json")]

    @question
    def batch_log(self, batch: str) -> str:
        return f"results/{Run.named(self.batch_runs[batch]).dataset}/logs/extract-{batch}.log"

    @question
    def batch_device(self, batch: str) -> str:
        return self._run(self.batch_runs[batch])[0].compute.device

    # These names keep `{run}` for Snakemake to fill in, which would trip on braces in a name.

    @question
    def predicted(self, run: str, pattern: str) -> list[str]:
        """The file of the test split, and of the unlabelled videos if there are any."""
        splits = ["test"] + ["unlabelled"] * bool(self._run(run)[1].dataset.split("unlabelled"))
        return [pattern.replace("{split}", split) for split in splits]

    @question
    def model(self, run: str) -> list[str]:
        """A cross-validation has no model of its own."""
        return (
            []
            if (named := Run.named(run)).folded and not named.fold
            else ["results/{run}/model.pt"]
        )

    @question
    def folds(self, run: str, file: str, scored: bool = False) -> list[str]:
        """With `scored`, only those of the folds that have an action to score."""
        data = self._run(run)[1]
        acted = set(data.dataset.labels["video"][~data.dataset.labels["ignore"]])
        numbers = [n for n, videos in enumerate(data.folds, 1) if videos & acted or not scored]
        return [f"results/{{run}}/fold-{number}/{file}" for number in numbers]

    @question
    def members(self, sweep: str) -> Path:
        return snapshot("members", self._members(sweep))

    @question
    def member_files(self, sweep: str, file: str) -> list[str]:
        return [f"results/{{run}}/{member}/{file}" for member in self._members(sweep)]

    def _members(self, sweep: str) -> dict[str, Any]:
        run = Run.named(sweep)
        return self.config(run.data).members(run.experiment or "")

    def extract_threads(self, wildcards: Any) -> int:
        return max(1, self.cores // max(1, gpu_count()))

    def train_threads(self, wildcards: Any) -> int:
        """A sweep or a cross-validation has many jobs, and they finish soonest side by side."""
        run = Run.named(wildcards.run)
        return 1 if run.member or run.folded else min(self.cores, TRAIN_THREADS)
