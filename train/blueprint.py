"""Every size and rate of a run: from the settings, else the recipe, else the training labels."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from agt.pipeline.errors import UserError
from agt.pipeline.settings import Settings
from agt.train.features import VideoFeatures
from agt.train.x import X

BATCH_NODES = X("bn", 1024)


@dataclass(frozen=True)
class Blueprint:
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
    node_seconds: float = 0.0  # these two are the default recipe's only
    scales: int = 1


def derive(settings: Settings, videos: list[VideoFeatures], labels: pd.DataFrame) -> Blueprint:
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


def _paper(given: dict[str, Any], videos: list[VideoFeatures], labels: pd.DataFrame) -> Blueprint:
    """The paper's values for THUMOS14. The presets give those for the other benchmarks."""
    values: dict[str, Any] = {"width": 256, "heads": 4, "encoder_layers": 4, "decoder_layers": 4}
    values |= {"nodes": 512, "queries": 500, "dropout": 0.0, "l1": 5.0, "iou": 3.0}
    values |= {"batch_size": 1, "steps": 3_000_000, "lr": 1e-5, "weight_decay": 1e-5} | given
    return Blueprint("paper", epoch_steps=math.ceil(len(videos) / values["batch_size"]), **values)


def _default(given: dict[str, Any], videos: list[VideoFeatures], labels: pd.DataFrame) -> Blueprint:
    lengths = labels["end"] - labels["start"]
    short, usual, long = lengths.quantile([0.1, 0.5, 0.99])
    stride = float(np.median([video.info.stride for video in videos]))
    # Rows are pooled while a usual action keeps 10 nodes and a short one 3, and are split where
    # a usual action would have fewer than 4.
    node = max(
        np.clip(usual / 4, stride / 2, stride), min(usual / X("un", 10.0), short / X("sn", 3.0))
    )
    # A rare class with long actions must fit too.
    longest = max(long, 1.5 * lengths.groupby(labels["label"]).median().max()) / node
    durations = np.array([video.info.duration for video in videos]) / node
    crop = min(np.clip(X("cl", 2.0) * longest, X("cm", 128), 4096), np.quantile(durations, 0.9))
    nodes = given.get("nodes", 32 * math.ceil(crop / 32))
    density = labels["video"].value_counts().sum() / durations.sum()
    batch_size = given.get("batch_size", max(2, round(BATCH_NODES / nodes)))
    epoch_steps = float(np.minimum(durations, np.inf).sum() / (nodes * batch_size))
    values: dict[str, Any] = {
        "width": X("d", 96),
        "heads": 4,
        "encoder_layers": X("el", 1),
        "decoder_layers": X("dl", 2),
    }
    values |= {
        "dropout": X("drop", 0.1),
        "l1": X("l1", 0.5),
        "iou": 2.0,
        "lr": X("lr", 2e-3),
        "weight_decay": X("wd", 0.05),
    }
    values |= {
        "nodes": nodes,
        "queries": math.ceil(nodes * np.clip(X("qd", 3.0) * density, 0.2, 1.0)),
        "batch_size": batch_size,
        "steps": round(X("st", 1.0) * 30 * math.sqrt(len(labels))),
        "node_seconds": float(node),
        "scales": int(np.clip(math.ceil(math.log2(max(longest, 1) / 4)), 3, 10)),
    }
    return Blueprint("default", epoch_steps=epoch_steps, **values | given)
