"""`recipe: default`: crops, proposals that a query graph refines, and soft-NMS (docs/model.md)."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from agt.train.config import TrainConfig
from agt.train.data.examples import Example
from agt.train.data.features import VideoFeatures
from agt.train.data.scales import feature_scales
from agt.train.data.timeline import Window, node_count, node_features
from agt.train.model.default import DefaultModel
from agt.train.model.embedding import Embedding
from agt.train.model.ensemble import Ensemble
from agt.train.recipes.base import Recipe, View
from agt.train.recipes.default_crops import Crops
from agt.train.recipes.default_loss import proposal_losses, query_losses
from agt.train.records import Batch, Output

FEW_LABELS = 800
MEMBER_STEPS = 1500  # a schedule that is shorter leaves time for more members, whose errors differ
LONGEST_NODES = 256
SAMPLE_NODES = 8192  # from which the principal components are found
STRETCH = 1.25
OUTLIER_LIMIT = 10.0  # so that an imported column that hardly varied in training cannot explode
WARM_UP = 0.05  # of the steps
WINDOW_CROPS = 2  # a test window's length, in training crops


class DefaultRecipe(Recipe):
    batches = Crops
    soft_nms = 4.0
    averaged = 0.1
    clip_norm = 1.0
    decay_biases = False

    @staticmethod
    def derive(
        given: dict[str, Any], videos: list[VideoFeatures], labels: pd.DataFrame
    ) -> TrainConfig:
        lengths = labels["end"] - labels["start"]
        short, usual = lengths.quantile([0.1, 0.5])
        stride = float(np.median([video.info.stride for video in videos]))
        # Rows are pooled while a usual action keeps 10 nodes and a short one 3, and are split where
        # a usual action would have fewer than 4.
        node = float(max(np.clip(usual / 4, stride / 2, stride), min(usual / 10, short / 3)))
        # A crop's cost grows with its square, so it is not sized for what is far longer than usual.
        most = max(LONGEST_NODES * node, 4 * usual)
        medians = lengths.groupby(labels["label"]).median().reindex(given["labels"])
        # A rare class with long actions must fit too.
        longest = max(lengths[lengths <= most].quantile(0.99), 1.5 * medians[medians <= most].max())
        longest /= node
        durations = np.array([video.info.duration for video in videos]) / node
        crop = min(np.clip(2 * longest, 128, 4096), max(np.quantile(durations, 0.9), longest))
        nodes = given.get("nodes", 32 * math.ceil(crop / 32))
        # Few labels are soon learned by heart. They get a smaller model, a short schedule and
        # strong augmentation.
        width, batch_nodes = (64, 512) if len(labels) <= FEW_LABELS else (96, 1024)
        batch_size = given.get("batch_size", 2 ** max(1, round(math.log2(batch_nodes / nodes))))
        steps = given.get("steps", max(300, round(13.6 * len(labels) ** 0.65)))
        components = max(128, len(labels) // 8, 2 * len(given["labels"]))
        values: dict[str, Any] = {
            "width": given["heads"] * math.ceil(width / given["heads"]),
            "nodes": nodes,
            "queries": math.ceil(nodes * np.clip(3 * len(labels) / durations.sum(), 0.2, 1.0)),
            "batch_size": batch_size,
            "steps": steps,
            "epoch_steps": float(durations.sum() / (nodes * batch_size)),
            "members": int(np.clip(MEMBER_STEPS // steps, 1, 3)),
            "node_seconds": node,
            "scales": int(np.clip(math.ceil(math.log2(max(longest, 1) / 4)), 3, 10)),
            "components": components * (given["inputs"] > 2 * components),
            "background": True,
            "stretch": STRETCH,
            "unbounded": np.flatnonzero(medians > most).tolist(),
            "outlier_limit": OUTLIER_LIMIT
            * any(one["stream"] == "imported" for one in videos[0].recipes),
            "augmentation": min(1.0, FEW_LABELS / len(labels)),
        }
        return TrainConfig(**values | given)

    def member(self) -> nn.Module:
        return DefaultModel(self.config)

    def untrained(self, data: list[Example]) -> Ensemble:
        """It knows the scale of the training features, and their principal components."""
        model, config, videos = self.model(), self.config, [example.video for example in data]
        if model.reduction:
            # Crops as training draws them, so that rare actions have their share.
            count = max(SAMPLE_NODES, 4 * config.components) // config.nodes + 1
            sample = Crops(data, config, 0).draw(0, list(range(count)))
            model.reduction.fit(videos, sample.features, sample.mask)
            return model
        mean, spread = feature_scales(videos)
        for module in model.modules():
            if isinstance(module, Embedding):
                module.mean.copy_(torch.from_numpy(mean))
                module.spread.copy_(torch.from_numpy(spread))
        return model

    def muon_matrices(self, model: Ensemble) -> list[Tensor]:
        """Those between hidden layers, and not the heads or the edges' small ones."""
        return [
            weights
            for name, weights in model.named_parameters()
            if weights.ndim == 2
            and min(weights.shape) >= self.config.width // 2
            and not re.search(r"classify|present|edge|reach|move", name)
        ]

    def loss_sums(self, output: Output, batch: Batch) -> dict[str, Tensor]:
        assert output.proposals is not None
        terms = proposal_losses(output.proposals, batch.targets)
        return terms | (
            query_losses(output.layers, batch.targets, self.config) if output.layers else {}
        )

    def learning_rate(self, step: int) -> float:
        steps = self.config.steps
        rising = min(1.0, (step + 1) / (WARM_UP * steps))
        return (
            self.config.lr * rising * (0.05 + 0.95 * (1 + math.cos(math.pi * (step / steps))) / 2)
        )

    def views(self, video: VideoFeatures) -> Iterator[View]:
        info, config = video.info, self.config
        unit, size = config.node_seconds, WINDOW_CROPS * config.nodes
        spare = max(info.duration / unit - size, 0)
        starts = np.linspace(0, spare, math.ceil(spare / (size / 2)) + 1)
        # Windows overlap by half or more. Each answers for the part nearest its middle, and a
        # little more, so that nothing is lost on a border.
        share = (starts[1] if len(starts) > 1 else 0) / 2 + size / 16
        for start in starts:
            window = Window(start * unit, unit)
            features = {}
            for stretch in dict.fromkeys([1, config.stretch, 1 / config.stretch]):
                played = Window(window.start, unit * stretch)
                nodes = node_count(video, played, round(size / stretch))
                features[stretch] = node_features(video, played, nodes)
            low = size / 2 - share if start > 0 else -np.inf
            high = size / 2 + share if start < spare else np.inf
            yield View(window, features, (low, high))
