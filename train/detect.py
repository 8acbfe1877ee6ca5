"""From a model and a video's features to candidates and events. It is never given labels."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from agt.pipeline.detections import detection_table, is_event
from agt.pipeline.progress import progress
from agt.pipeline.settings.schema import Detect
from agt.train.checkpoint import Checkpoint
from agt.train.config import TrainConfig
from agt.train.data.features import VideoFeatures, hold_what_fits
from agt.train.data.timeline import Window
from agt.train.distributed import devices
from agt.train.events.decoding import decode
from agt.train.events.evidence import Evidence
from agt.train.events.grammar import Grammar
from agt.train.events.repeats import split_repeats
from agt.train.model.ensemble import Ensemble, pooled
from agt.train.recipes import recipe_of
from agt.train.recipes.base import View
from agt.train.records import Output, Segments
from agt.train.soft_nms import soft_nms

CLASSES_A_QUERY = 3  # on average, at most
GRAPH_NODES = 40
HELD_BYTES = 256 << 20  # a longer video is read from disk a window at a time


class Detections(NamedTuple):
    candidates: pd.DataFrame  # each video's best first
    events: pd.DataFrame


class Detector:
    def __init__(
        self,
        model: Ensemble,
        config: TrainConfig,
        settings: Detect,
        threshold: float = 1.0,
        grammar: Grammar | None = None,
    ) -> None:
        """The model must be in evaluation mode.

        Events are decoded by the grammar, or else are the candidates that reach the threshold.
        """
        self.model, self.config, self.settings = model, config, settings
        self.recipe, self.threshold, self.grammar = recipe_of(config), threshold, grammar
        self.device = next(model.parameters()).device

    def detect_all(self, videos: Mapping[str, VideoFeatures], quiet: bool = False) -> Detections:
        seconds = sum(video.info.duration for video in videos.values())
        found = []
        with progress("detect", seconds, "s of video", quiet=quiet) as bar:
            for name, video in videos.items():
                found.append(self.detect(name, video))
                bar.update(video.info.duration)
        return Detections(*(pd.concat(one, ignore_index=True) for one in zip(*found, strict=True)))

    def detect(self, name: str, video: VideoFeatures) -> Detections:
        config, duration = self.config, video.info.duration
        if not self.grammar:
            table = self._table(name, self._candidates(video, None))
            return Detections(table, table[is_event(table, self.threshold)])
        evidence = Evidence(duration, config.node_seconds, len(config.labels), self.threshold)
        found = self._candidates(video, evidence)
        evidence.add_votes(found)
        evidence.let_head_vote(config.unbounded)
        events = split_repeats(decode(evidence, self.grammar), found, self.grammar.repeating)
        # The queries see only pieces of an action that no crop can hold.
        found = found.where(~np.isin(found.classes, config.unbounded))
        found = Segments.joined([found, events.where(np.isin(events.classes, config.unbounded))])
        return Detections(self._table(name, found), self._table(name, events))

    def query_graph(self, video: VideoFeatures) -> dict[str, Any]:
        """The most confident queries in the video's first window, and the edges among them."""
        window, features, _ = next(self.recipe.views(*self.model.inputs([video])))
        output = self._run(features[1])[0]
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

    def _candidates(self, video: VideoFeatures, evidence: Evidence | None) -> Segments:
        (video,) = self.model.inputs([video])
        hold_what_fits([video], HELD_BYTES)
        found = Segments.joined(self._in_view(one, evidence) for one in self.recipe.views(video))
        found = found._replace(spans=found.spans.clip(0, video.info.duration))
        found = found.where(np.diff(found.spans)[:, 0] >= 0.002)
        strength = self.settings.suppression
        strength = self.recipe.soft_nms if strength is None else strength
        if not (strength and len(found.scores)):
            return found
        kept = []
        for label in np.unique(found.classes):
            spans, _, scores = found.where(found.classes == label)
            spans, scores = soft_nms(spans, scores, strength, self.settings.min_score)
            kept.append(Segments(spans, np.full(len(scores), label), scores))
        return Segments.joined(kept)

    def _in_view(self, view: View, evidence: Evidence | None) -> Segments:
        window, versions, part = view
        outputs = []
        for stretch, features in versions.items():
            for output in self._run(features):
                outputs.append(output._replace(segments=output.segments * stretch))
                if evidence and output.proposals:
                    chances = output.proposals.presence[0].sigmoid().cpu().numpy()
                    evidence.add_head(Window(window.start, window.unit * stretch), chances)
        scores, segments = pooled(outputs)
        scores = self.recipe.candidate_scores(scores)
        middles = segments.mean(-1, keepdim=True)
        scores = scores * ((middles >= part[0]) & (middles <= part[1]))
        best, places = scores.flatten().topk(
            min(scores.numel(), CLASSES_A_QUERY * max(len(scores), 20))
        )
        kept = best > self.settings.min_score
        query, classes = np.divmod(places[kept].cpu().numpy(), scores.shape[1])
        spans = window.seconds(segments.cpu().double().numpy()[query])
        return Segments(spans, classes, best[kept].cpu().double().numpy())

    def _table(self, name: str, found: Segments) -> pd.DataFrame:
        labels = np.array(self.config.labels, object)[found.classes]
        return detection_table(name, found.spans, labels, found.scores)


def load_detector(checkpoint: Checkpoint, device: str) -> Detector:
    # One thread: a window is too small to share, and results then repeat on any number of cores.
    model = checkpoint.model(devices(device, cores=1)[0])
    torch.backends.cudnn.allow_tf32 = False  # so that a GPU finds what a CPU does
    settings = Detect(**checkpoint.settings["detect"])
    return Detector(model, checkpoint.config, settings, checkpoint.threshold, checkpoint.grammar)
