"""The stages that run the model: train, package and detect."""

import logging
import math
import time
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd
import torch
from torch import distributed, nn

from agt.eval.scoring import score_detections
from agt.eval.threshold import best_threshold
from agt.pipeline.config import flattened
from agt.pipeline.detections import write_csv
from agt.pipeline.errors import UserError
from agt.pipeline.feature_recipe import feature_recipes
from agt.pipeline.files import write_json
from agt.pipeline.settings import Detect, Score
from agt.pipeline.tracking import Tracker
from agt.train.blueprint import derive
from agt.train.checkpoint import Checkpoint, load_checkpoint
from agt.train.detect import Detector, load_detector
from agt.train.features import hold_what_fits, open_videos
from agt.train.loop import Training, fit
from agt.train.processes import devices, run_on
from agt.train.sampling import examples, trainable
from agt.workflow.run_params import run_params
from agt.workflow.tickets import Job

# Fixed, so that changing how the test split is scored never changes the weights.
VALIDATION = Score(average=(0.1, 0.7), bootstrap=0)
THRESHOLD_VIDEOS = 100
GRAPH_VIDEOS = 250

log = logging.getLogger("agt")


def train(job: Job) -> None:
    compute = job.settings.compute
    run_on(devices(compute.device, job.cores, compute.train_processes), _train, job)


def _train(device: torch.device, job: Job) -> None:
    run, settings, key = job.run, job.settings, job.ticket["key"]
    videos, validation = (open_videos(job.ticket[split]) for split in ("train", "validation"))
    hold_what_fits(list(videos.values()))
    labels = trainable(pd.read_parquet(run.labels("train")), videos)
    if labels.empty:
        raise UserError("No training label lies inside its video. Are the times in seconds?")
    plan = derive(settings, list(videos.values()), labels)
    if plan.batch_size % settings.compute.train_processes:
        raise UserError(f"compute.train_processes must divide train.batch_size, {plan.batch_size}.")
    data = examples(videos, labels, plan.labels)
    training = Training(data, plan, settings.train.seed, run.work / "resume.pt", key)
    loaders = min(torch.get_num_threads() - 1, 4) if device.type == "cuda" else 0
    if distributed.is_initialized() and distributed.get_rank():
        fit(training, device, loaders)
        return

    recipes = data[0].video.recipes
    derived = flattened({"model_used": asdict(plan) | {"labels": len(plan.labels)}})
    log.info("%s", ", ".join(f"{key[11:]} {value}" for key, value in derived.items()))
    for recipe in recipes:
        derived |= flattened({f"feature_recipe.{recipe['stream']}": recipe | {"calibration": {}}})
    row = run.work / f"row-{key}.txt"  # so that a resumed run goes on in its own row
    tracker = Tracker(
        run.name, run_params(settings, derived), row.read_text() if row.exists() else None
    )
    tracker.open()
    row.write_text(tracker.run_id or "")

    def judge(model: nn.Module) -> float:
        found = Detector(model, plan, Detect()).detect_all(validation, quiet=True)
        truth = pd.read_parquet(run.labels("validation"))
        return score_detections(found, truth, dict.fromkeys(validation), VALIDATION)["average_mAP"]

    started = time.process_time()
    try:
        hooks = replace(training, judge=judge if validation else None, report=tracker.curves)
        state = fit(hooks, device, loaders)
    except BaseException:
        tracker.finish({}, [], "FAILED")
        raise
    seconds = time.process_time() - started
    assert state.best is not None
    Checkpoint(state.best, plan, recipes).save(run.work / "weights.pt")
    tracker.finish({"train_cpu_seconds": seconds}, [])
    record = {"params": derived, "cpu_seconds": seconds, "run_id": tracker.run_id}
    write_json(run.folder / "training.json", record | {"curves": state.curves})
    for leftover in (training.resume, row):
        leftover.unlink(missing_ok=True)


def package(job: Job) -> None:
    """Add what `agt predict` needs to the weights: the settings, and a threshold for events."""
    settings = job.settings
    checkpoint = replace(load_checkpoint(job.run.work / "weights.pt"), settings=settings.plain())
    split = "validation" if job.ticket["validation"] else "train"
    shards = list(job.ticket[split].items())
    videos = open_videos(dict(shards[:: math.ceil(len(shards) / THRESHOLD_VIDEOS)]))
    labels = pd.read_parquet(job.run.labels(split))
    found = load_detector(checkpoint, job.settings.compute.device).detect_all(videos)
    threshold = best_threshold(found, labels[labels["video"].isin(list(videos))])
    log.info("Events are detections that score %.3f or more, by the %s split.", threshold, split)
    files = {}
    if checkpoint.feature_recipes[0]["stream"] != "imported":
        for recipe in feature_recipes(settings.features):
            if recipe.weights_path:
                path = Path(recipe.weights_path)
                content = torch.frombuffer(bytearray(path.read_bytes()), dtype=torch.uint8)
                files[recipe.weights + path.suffix] = content
    replace(checkpoint, threshold=threshold, backbone_files=files).save(job.run.folder / "model.pt")


def detect(job: Job) -> None:
    checkpoint = load_checkpoint(job.run.folder / "model.pt")
    detector = load_detector(checkpoint, job.settings.compute.device)
    videos = open_videos(job.ticket["test"])
    write_csv(detector.detect_all(videos), job.run.folder / "detections.csv")
    graphs = {name: detector.query_graph(videos[name]) for name in list(videos)[:GRAPH_VIDEOS]}
    write_json(job.run.work / "graphs.json", {"threshold": checkpoint.threshold, "videos": graphs})
