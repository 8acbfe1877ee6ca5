"""What the Snakefile's rules call: their inputs, threads and command."""

import json
import os
import shlex
import sys
import uuid
from collections.abc import Callable
from typing import Any

from agt.pipeline.errors import UserError
from agt.pipeline.machine import gpu_count, usable_cores
from agt.pipeline.settings.config import merged
from agt.workflow.liveness import announce
from agt.workflow.plan import Planner
from agt.workflow.tickets import PLAN_VARIABLE, Run

PYTHON = shlex.quote(sys.executable).replace("{", "{{").replace("}", "}}")
# -P keeps a train.py or an agt.py in the user's folder from being imported.
JOB = PYTHON + " -P -m agt.workflow.job {input.ticket:q} {log:q} {threads}"
TRAIN_THREADS = 4  # the models are too small to use more

Rule = Callable[[Any], Any]


class Wiring:
    def __init__(self, workflow: Any, overrides: dict[str, Any]) -> None:
        # A cluster node reads the Snakefile again, and must use the tickets as they stand.
        self.planning = workflow.is_main_process
        self.planner = Planner(merged(overrides, json.loads(os.environ.get("AGT_SET", "{}"))))
        self.cores = usable_cores()
        if self.planning:
            self.alive = announce()
            os.environ[PLAN_VARIABLE] = uuid.uuid4().hex
            if workflow.non_local_exec is False and (asked := workflow.resource_settings.cores):
                self.cores = usable_cores(asked)
                workflow.register_resource("_cores", self.cores)

    def ticket(self, stage: str) -> Rule:
        def path(wildcards: Any) -> str:
            run = Run(wildcards.run)
            if self.planning:
                try:
                    self.planner.require(run, stage)
                except (UserError, OSError) as error:
                    sys.exit(str(error))  # any exception would be shown with a traceback
            return str(run.ticket(stage))

        return path

    def check_before(self, stage: str) -> Rule:
        """Only a stage that has to run waits for the check, so the check alone sets off none.

        `ancient` cannot do this: Snakemake then overlooks the stage's other reasons to run.
        """
        return lambda wildcards: (
            [str(Run(wildcards.run).folder / "check.txt")]
            if (wildcards.run, stage) in self.planner.due
            else []
        )

    def extractions(self, *splits: str) -> Rule:
        return lambda wildcards: [
            marker for split in splits for marker in self.planner.pending(wildcards.run, split)
        ]

    def members(self, wildcards: Any) -> list[str]:
        return [str(run.folder / "map.json") for run in self.planner.members(Run(wildcards.run))]

    def extract_threads(self, wildcards: Any) -> int:
        return max(1, self.cores // max(1, gpu_count()))

    def train_threads(self, wildcards: Any) -> int:
        """A sweep has many jobs, and they finish soonest side by side."""
        return 1 if Run(wildcards.run).member else min(self.cores, TRAIN_THREADS)
