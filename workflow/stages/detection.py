"""The stages that run a trained model: package and detect."""

import logging
import math
from dataclasses import replace
from pathlib import Path

import pandas as pd
import torch

from agt.eval.metrics.threshold import best_threshold
from agt.pipeline.detections import write_csv
from agt.pipeline.features.recipe import feature_recipes
from agt.pipeline.files import atomic_write, write_json
from agt.train.checkpoint import load_checkpoint
from agt.train.data.features import open_videos
from agt.train.detect import load_detector
from agt.workflow.tickets import Job

THRESHOLD_VIDEOS = 100
GRAPH_VIDEOS = 250

log = logging.getLogger("agt")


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
    found = detector.detect_all(videos)
    write_csv(found, job.run.folder / "detections.csv")
    with atomic_write(job.run.detections) as path:
        found.to_parquet(path)
    graphs = {name: detector.query_graph(videos[name]) for name in list(videos)[:GRAPH_VIDEOS]}
    write_json(
        job.run.work / "graphs.json",
        {"threshold": checkpoint.threshold, "videos": graphs},
        indent=None,
    )
