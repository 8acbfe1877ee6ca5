"""From a model and a video's features to detections in seconds. It is never given labels."""

import math
from collections.abc import Iterator, Mapping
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
from agt.train.distributed import devices
from agt.train.features import VideoFeatures
from agt.train.model.ensemble import pooled
from agt.train.records import Output
from agt.train.soft_nms import suppress
from agt.train.timeline import Window, node_count, node_features

SUPPRESSION = {"default": 4.0, "paper": 0.0}
WINDOW_CROPS = 2  # a window's length, in training crops
CLASSES_A_QUERY = 3  # on average, at most
GRAPH_NODES = 40

Part = tuple[float, float]
Candidates = tuple[np.ndarray, np.ndarray, np.ndarray]  # segments in seconds, classes, scores


class Detector:
    def __init__(self, model: nn.Module, plan: TrainConfig, settings: Detect) -> None:
        self.model, self.plan, self.settings = model.eval(), plan, settings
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
        found = [self._candidates(*view) for view in self._views(video)]
        segments, classes, scores = map(np.concatenate, zip(*found, strict=True))
        segments = segments.clip(0, video.info.duration)
        strength = self.settings.suppression
        strength = SUPPRESSION[self.plan.recipe] if strength is None else strength
        real = segments[:, 1] - segments[:, 0] >= 0.002
        segments, classes, scores = segments[real], classes[real], scores[real]
        if strength and len(scores):
            kept = []
            for label in np.unique(classes):
                rows = classes == label
                spans, left = suppress(
                    segments[rows], scores[rows], strength, self.settings.min_score
                )
                kept.append((spans, np.full(len(left), label), left))
            segments, classes, scores = map(np.concatenate, zip(*kept, strict=True))
        return detection_table(name, segments, np.array(self.plan.labels, object)[classes], scores)

    def query_graph(self, video: VideoFeatures) -> dict[str, Any]:
        """The most confident queries in the video's first window, and the edges among them."""
        window, (output, *_), _ = next(self._views(video))
        scores, classes = output.scores[0].max(-1)
        if self.plan.recipe == "paper":  # without the "no action" nodes
            scores = scores * (scores > 1 - output.scores[0].sum(-1))
        best = scores.argsort(descending=True)[:GRAPH_NODES]
        best = best[scores[best] > 0]
        spans = window.seconds(output.segments[0, best].cpu().double().numpy())
        edges = None if output.edges is None else output.edges[0][best][:, best].double()
        return {
            "segments": spans.clip(0, video.info.duration).round(2).tolist(),
            "labels": [self.plan.labels[index] for index in classes[best]],
            "scores": scores[best].double().round(decimals=3).tolist(),
            "edges": [] if edges is None else edges.round(decimals=3).tolist(),
        }

    def _views(self, video: VideoFeatures) -> Iterator[tuple[Window, list[Output], Part]]:
        """Each window, each member's output on it, and the positions that it answers for."""
        info, plan = video.info, self.plan
        if plan.recipe == "paper":
            rows = np.linspace(0, info.rows - 1, min(info.rows, plan.nodes)).round().astype(int)
            features = video.rows(0, info.rows)[rows]
            yield Window(0, info.duration), self._run(features), (-np.inf, np.inf)
            return
        unit, size = plan.node_seconds, WINDOW_CROPS * plan.nodes
        spare = max(info.duration / unit - size, 0)
        starts = np.linspace(0, spare, math.ceil(spare / (size / 2)) + 1)
        # Windows overlap by half or more. Each answers for the part nearest its middle, and a
        # little more, so that nothing is lost on a border.
        share = (starts[1] if len(starts) > 1 else 0) / 2 + size / 16
        for start in starts:
            window = Window(start * unit, unit)
            features = node_features(video, window, node_count(video, window, size))
            low = size / 2 - share if start > 0 else -np.inf
            high = size / 2 + share if start < spare else np.inf
            yield window, self._run(features), (low, high)

    @torch.inference_mode()
    def _run(self, features: np.ndarray) -> list[Output]:
        batch = torch.as_tensor(features, device=self.device)[None]
        return self.model(batch, batch.new_ones(batch.shape[:2], dtype=torch.bool))

    def _candidates(self, window: Window, outputs: list[Output], part: Part) -> Candidates:
        scores, segments = pooled(outputs)
        if self.plan.recipe == "paper":  # a query is one detection, of its likeliest class
            scores = scores * (scores == scores.amax(-1, keepdim=True))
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
    return Detector(model, checkpoint.blueprint, Detect(**checkpoint.settings["detect"]))
