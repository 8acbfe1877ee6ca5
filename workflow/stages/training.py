"""The stage that trains the model, and follows it in MLflow."""

import logging
import time
from dataclasses import asdict, replace
from typing import Any

import pandas as pd
import torch
from torch import distributed, nn

from agt.eval.metrics.scoring import score_detections
from agt.pipeline.errors import UserError
from agt.pipeline.files import write_json, write_text
from agt.pipeline.settings.config import flattened
from agt.pipeline.settings.schema import Detect
from agt.pipeline.settings.score import Score
from agt.pipeline.tracking import Tracker
from agt.train.checkpoint import Checkpoint
from agt.train.data.examples import examples, labelled_parts
from agt.train.data.features import hold_what_fits, open_videos
from agt.train.detect import Detector
from agt.train.distributed import devices, run_on
from agt.train.loop import Training, fit
from agt.train.recipes import derive
from agt.workflow.run_params import run_params
from agt.workflow.tickets import Job

# Fixed, so that changing how the test split is scored never changes the weights.
VALIDATION = Score(average=(0.1, 0.7), bootstrap=0)

log = logging.getLogger("agt")


def train(job: Job) -> None:
    compute = job.settings.compute
    run_on(devices(compute.device, job.cores, compute.train_processes), _train, job)


def _train(device: torch.device, job: Job) -> None:
    run, training = job.run, _training(job)
    loaders = min(torch.get_num_threads() - 1, 4) if device.type == "cuda" else 0
    if distributed.is_initialized() and distributed.get_rank():
        fit(training, device, loaders)
        return

    derived = _derived(training)
    row = run.work / f"row-{training.key}.txt"  # so that a resumed run goes on in its own row
    earlier = row.read_text() if row.exists() else None
    tracker = Tracker(run.name, run_params(job.settings, derived), earlier)
    tracker.open()
    started = time.process_time()
    try:
        write_text(row, tracker.run_id or "")
        state = fit(replace(training, report=tracker.curves), device, loaders)
        seconds = time.process_time() - started
        assert state.best is not None
        recipes = training.data[0].video.recipes
        Checkpoint(state.best, training.config, recipes).save(run.work / "weights.pt")
    except BaseException:
        tracker.finish({}, [], "FAILED")
        raise
    tracker.finish({"train_cpu_seconds": seconds}, [])
    record = {"params": derived, "cpu_seconds": seconds, "run_id": tracker.run_id}
    write_json(run.folder / "training.json", record | {"curves": state.curves})
    for leftover in (training.resume, row):
        leftover.unlink(missing_ok=True)


def _training(job: Job) -> Training:
    run, settings = job.run, job.settings
    videos, validation = (open_videos(job.ticket[split]) for split in ("train", "validation"))
    parts, labels = labelled_parts(videos, pd.read_parquet(run.labels("train")), {})
    hold_what_fits(parts)
    if labels.empty:
        raise UserError("No training label lies inside its video. Are the times in seconds?")
    plan = derive(settings, parts, labels)
    if plan.batch_size % settings.compute.train_processes:
        raise UserError(f"compute.train_processes must divide train.batch_size, {plan.batch_size}.")

    def judge(model: nn.Module) -> float:
        found = Detector(model, plan, Detect()).detect_all(validation, quiet=True)
        truth = pd.read_parquet(run.labels("validation"))
        return score_detections(found, truth, dict.fromkeys(validation), VALIDATION)["average_mAP"]

    return Training(
        examples(parts, labels, plan.labels),
        plan,
        settings.train.seed,
        run.work / "resume.pt",
        job.ticket["key"],
        judge if validation else None,
    )


def _derived(training: Training) -> dict[str, Any]:
    """What was worked out from the settings and the data, for the log and for MLflow."""
    sizes = asdict(training.config) | {"labels": len(training.config.labels)}
    log.info("%s", ", ".join(f"{name} {value}" for name, value in sizes.items()))
    used = training.data[0].video.recipes
    recipes: dict[str, Any] = {one["stream"]: one | {"calibration": {}} for one in used}
    return flattened({"model_used": sizes, "feature_recipe": recipes})
