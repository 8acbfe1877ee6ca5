"""The stage that trains the model, and follows it in MLflow."""

import logging
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import torch
from torch import distributed

from agt.eval.metrics.scoring import score_detections
from agt.pipeline.digests import digest
from agt.pipeline.errors import UserError
from agt.pipeline.files import read_json, write_json
from agt.pipeline.machine import usable_cores
from agt.pipeline.settings.schema import Detect
from agt.pipeline.settings.score import Score
from agt.pipeline.snapshots import read_labels, read_settings, read_shards
from agt.pipeline.tracking.params import values_used
from agt.pipeline.tracking.tracker import Tracker
from agt.train.checkpoint import Checkpoint
from agt.train.data.examples import examples, labelled_parts
from agt.train.data.features import open_videos
from agt.train.detect import Detector
from agt.train.distributed import devices, run_on
from agt.train.loop import Training, fit
from agt.train.model.ensemble import Ensemble
from agt.train.recipes import derive

# Fixed, so that changing how the test split is scored never changes the weights.
VALIDATION = Score(average=(0.1, 0.7), bootstrap=0)

log = logging.getLogger("agt")


def train(
    run: str,
    settings: Path,
    shards: Path,
    labels: Path,
    validation: Path,
    weights: Path,
    history: Path,
    code: str,
    cores: int,
    device: str,
    processes: int,
    afresh: int,
) -> None:
    """Its state stays beside the weights, so that a kill or lost records cost no training."""
    key = digest(settings.name, shards.name, labels.name, validation.name, code)
    resume = weights.with_name("resume.pt")
    training = partial(_training, settings, shards, labels, validation, resume, key, bool(afresh))
    chosen = devices(device, usable_cores(cores), processes)
    run_on(chosen, _train, training, run, settings, weights, history)


def _train(
    device: torch.device, make: partial, run: str, settings: Path, weights: Path, history: Path
) -> None:
    training: Training = make()
    loaders = min(torch.get_num_threads() - 1, 4) if device.type == "cuda" else 0
    if distributed.is_initialized() and distributed.get_rank():
        fit(training, device, loaders)
        return

    used = values_used(asdict(training.config), read_json(settings))
    log.info("%s", ", ".join(f"{name} {value}" for name, value in used.items()))
    row = weights.with_name("mlflow-row.json")  # so that a resumed run goes on in its own row
    earlier = read_json(row).get(training.key) if row.exists() and not training.afresh else None
    tracker = Tracker(run, used, earlier)
    tracker.open()
    try:
        write_json(row, {training.key: tracker.run_id})
        state = fit(replace(training, report=tracker.curves), device, loaders)
        assert state.best is not None
        Checkpoint(state.best, training.config, training.data[0].video.recipes).save(weights)
    except BaseException:
        tracker.finish({}, [], "FAILED")
        raise
    tracker.finish({"train_cpu_seconds": state.cpu_seconds}, [])
    record = {"params": used, "cpu_seconds": state.cpu_seconds, "run_id": tracker.run_id}
    write_json(history, record | {"curves": state.curves})


def _training(
    settings: Path,
    shards: Path,
    labels: Path,
    validation: Path,
    resume: Path,
    key: str,
    afresh: bool,
) -> Training:
    given, videos = read_settings(settings), open_videos(read_shards(shards))
    own, held_out = read_labels(labels), read_labels(validation)
    parts, table = labelled_parts(
        {name: videos[name] for name in own.videos}, own.table, own.labelled
    )
    if table["ignore"].all():
        raise UserError("No training label lies inside its video. Are the times in seconds?")
    config = derive(given, parts, table)
    if config.batch_size % (distributed.get_world_size() if distributed.is_initialized() else 1):
        raise UserError(
            f"compute.train_processes must divide train.batch_size, {config.batch_size}."
        )

    def validate(model: Ensemble) -> float:
        tried = {name: videos[name] for name in held_out.videos}
        found = Detector(model, config, Detect()).detect_all(tried, quiet=True).candidates
        scores = score_detections(
            found, held_out.table, dict.fromkeys(tried), VALIDATION, labelled=held_out.labelled
        )
        return scores["average_mAP"]

    data, seed = examples(parts, table, config.labels), given.train.seed
    return Training(
        data, config, seed, resume, key, validate if held_out.videos else None, afresh=afresh
    )
