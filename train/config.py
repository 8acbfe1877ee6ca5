"""Every size and rate of a run: from the settings, else the recipe, else the training labels."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from agt.pipeline.errors import UserError
from agt.pipeline.settings.schema import Settings
from agt.train.features import VideoFeatures

BATCH_NODES = 1024


@dataclass(frozen=True)
class TrainConfig:
    recipe: str
    labels: list[str]
    inputs: int  # the features' width
    width: int
    heads: int
    encoder_layers: int
    decoder_layers: int
    nodes: int  # in a crop; for the paper, the most in a video
    queries: int  # for that many nodes
    dropout: float
    l1: float
    iou: float
    batch_size: int
    steps: int
    lr: float
    weight_decay: float
    epoch_steps: float = 1.0
    graph: bool = True
    members: int = 1  # models that are trained side by side, and detect together
    node_seconds: float = 0.0  # from here on, the default recipe's only
    scales: int = 1
    augmentation: float = 1.0


def derive(settings: Settings, videos: list[VideoFeatures], labels: pd.DataFrame) -> TrainConfig:
    """`labels` are the training labels, cut to their videos."""
    given: dict[str, Any] = settings.model.plain() | settings.loss.plain()
    given |= settings.train.model_dump(exclude={"epochs", "seed"})
    given = {name: value for name, value in given.items() if value is not None}
    given |= {"labels": sorted(set(labels["label"])), "inputs": videos[0].width}
    plan = (_paper if settings.recipe == "paper" else _default)(given, videos, labels)
    if settings.train.epochs and not settings.train.steps:
        plan = replace(plan, steps=math.ceil(settings.train.epochs * plan.epoch_steps))
    if plan.width % plan.heads:
        raise UserError(f"model.heads, {plan.heads}, must divide model.width, {plan.width}.")
    if plan.recipe == "paper" and not plan.decoder_layers:
        raise UserError("The paper's recipe needs model.decoder_layers of 1 or more.")
    return plan


def _paper(given: dict[str, Any], videos: list[VideoFeatures], labels: pd.DataFrame) -> TrainConfig:
    """The paper's values for THUMOS14. The presets give those for the other benchmarks."""
    values: dict[str, Any] = {"width": 256, "heads": 4, "encoder_layers": 4, "decoder_layers": 4}
    values |= {"nodes": 512, "queries": 500, "dropout": 0.0, "l1": 5.0, "iou": 3.0}
    values |= {"batch_size": 1, "steps": 3_000_000, "lr": 1e-5, "weight_decay": 1e-5} | given
    return TrainConfig("paper", epoch_steps=math.ceil(len(videos) / values["batch_size"]), **values)


def _default(
    given: dict[str, Any], videos: list[VideoFeatures], labels: pd.DataFrame
) -> TrainConfig:
    lengths = labels["end"] - labels["start"]
    short, usual, long = lengths.quantile([0.1, 0.5, 0.99])
    stride = float(np.median([video.info.stride for video in videos]))
    # Rows are pooled while a usual action keeps 10 nodes and a short one 3, and are split where
    # a usual action would have fewer than 4.
    node = float(max(np.clip(usual / 4, stride / 2, stride), min(usual / 10, short / 3)))
    # A rare class with long actions must fit too.
    longest = max(long, 1.5 * lengths.groupby(labels["label"]).median().max()) / node
    durations = np.array([video.info.duration for video in videos]) / node
    crop = min(np.clip(2 * longest, 128, 4096), max(np.quantile(durations, 0.9), longest))
    nodes = given.get("nodes", 32 * math.ceil(crop / 32))
    batch_size = given.get("batch_size", 2 ** max(2, round(math.log2(BATCH_NODES / nodes))))
    # Few labels are soon learned by heart. They get a short schedule and strong augmentation,
    # and the time saved goes into several members, whose errors differ.
    steps = max(300, round(13.6 * len(labels) ** 0.65))
    values: dict[str, Any] = {
        "width": 96,
        "heads": 4,
        "encoder_layers": 1,
        "decoder_layers": 2,
        "nodes": nodes,
        "queries": math.ceil(nodes * np.clip(3 * len(labels) / durations.sum(), 0.2, 1.0)),
        "dropout": 0.1,
        "l1": 0.5,
        "iou": 2.0,
        "batch_size": batch_size,
        "steps": steps,
        "lr": 2e-3,
        "weight_decay": 0.05,
        "epoch_steps": float(durations.sum() / (nodes * batch_size)),
        "members": int(np.clip(3000 // steps, 1, 3)),
        "node_seconds": node,
        "scales": int(np.clip(math.ceil(math.log2(max(longest, 1) / 4)), 3, 10)),
        "augmentation": min(1.0, 800 / len(labels)),
    }
    return TrainConfig("default", **values | given)
