"""From a model and a video's features to detections in seconds. It is never given labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

from agt.pipeline.detections import detection_table
from agt.pipeline.progress import progress
from agt.pipeline.settings.schema import Detect
from agt.train.checkpoint import Checkpoint
from agt.train.config import TrainConfig
from agt.train.data.features import VideoFeatures
from agt.train.distributed import devices
from agt.train.model.ensemble import pooled
from agt.train.recipes import recipe_of
from agt.train.recipes.base import View
from agt.train.records import Output
from agt.train.soft_nms import soft_nms

CLASSES_A_QUERY = 3  # on average, at most
GRAPH_NODES = 40

Candidates = tuple[np.ndarray, np.ndarray, np.ndarray]  # segments in seconds, classes, scores


class Detector:
    def __init__(self, model: nn.Module, config: TrainConfig, settings: Detect) -> None:
        """The model must be in evaluation mode."""
        self.model, self.config, self.settings = model, config, settings
        self.recipe = recipe_of(config)
        self.device = next(model.parameters()).device

    def detect_all(self, videos: Mapping[str, VideoFeatures], quiet: bool = False) -> pd.DataFrame:
        seconds = sum(video.info.duration for video in videos.values())
        tables = []
        with progress("detect", seconds, "s of video", quiet=quiet) as bar:
            for name, video in videos.items():
                tables.append(self.detect(name, video))
                bar.update(video.info.duration)
        return pd.concat(tables, ignore_index=True)

    def detect(self, name: str, video: VideoFeatures) -> pd.DataFrame:
        """Every candidate in one video, best first."""
        found = [self._candidates(view) for view in self.recipe.views(video)]
        segments, classes, scores = map(np.concatenate, zip(*found, strict=True))
        segments = segments.clip(0, video.info.duration)
        strength = self.settings.suppression
        strength = self.recipe.soft_nms if strength is None else strength
        real = segments[:, 1] - segments[:, 0] >= 0.002
        segments, classes, scores = segments[real], classes[real], scores[real]
        if strength and len(scores):
            kept = []
            for label in np.unique(classes):
                rows = classes == label
                spans, left = soft_nms(
                    segments[rows], scores[rows], strength, self.settings.min_score
                )
                kept.append((spans, np.full(len(left), label), left))
            segments, classes, scores = map(np.concatenate, zip(*kept, strict=True))
        return detection_table(
            name, segments, np.array(self.config.labels, object)[classes], scores
        )

    def query_graph(self, video: VideoFeatures) -> dict[str, Any]:
        """The most confident queries in the video's first window, and the edges among them."""
        window, features, _ = next(self.recipe.views(video))
        output = self._run(features)[0]
        scores, classes = self.recipe.node_scores(output.scores[0]), output.scores[0].argmax(-1)
        best = scores.argsort(descending=True)[:GRAPH_NODES]
        best = best[scores[best] > 0]
        spans = window.seconds(output.segments[0, best].cpu().double().numpy())
        edges = None if output.edges is None else output.edges[0][best][:, best].double()
        return {
            "segments": spans.clip(0, video.info.duration).round(2).tolist(),
            "labels": [self.config.labels[index] for index in classes[best]],
            "scores": scores[best].double().round(decimals=3).tolist(),
            "edges": [] if edges is None else edges.round(decimals=3).tolist(),
        }

    @torch.inference_mode()
    def _run(self, features: np.ndarray) -> list[Output]:
        batch = torch.as_tensor(features, device=self.device)[None]
        return self.model(batch, batch.new_ones(batch.shape[:2], dtype=torch.bool))

    def _candidates(self, view: View) -> Candidates:
        window, features, part = view
        scores, segments = pooled(self._run(features))
        scores = self.recipe.candidate_scores(scores)
        middles = segments.mean(-1, keepdim=True)
        scores = scores * ((middles >= part[0]) & (middles <= part[1]))
        best, places = scores.flatten().topk(
            min(scores.numel(), CLASSES_A_QUERY * max(len(scores), 20))
        )
        kept = best > self.settings.min_score
        query, classes = np.divmod(places[kept].cpu().numpy(), scores.shape[1])
        return (
            window.seconds(segments.cpu().double().numpy()[query]),
            classes,
            best[kept].cpu().double().numpy(),
        )


def load_detector(checkpoint: Checkpoint, device: str) -> Detector:
    # One thread: a window is too small to share, and results then repeat on any number of cores.
    model = checkpoint.model(devices(device, cores=1)[0])
    return Detector(model, checkpoint.config, Detect(**checkpoint.settings["detect"]))
