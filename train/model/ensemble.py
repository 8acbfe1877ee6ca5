"""One or more models of a recipe, trained side by side, whose detections are pooled."""

import copy
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from agt.train.data.features import VideoFeatures
from agt.train.model.geometry import iou
from agt.train.model.reduction import Reduction
from agt.train.records import Output

AGREEMENT = 0.8  # the overlap from which two members have found the same thing


class Ensemble(nn.Module):
    def __init__(self, members: Iterable[nn.Module], reduction: Reduction | None = None) -> None:
        super().__init__()
        self.members, self.reduction = nn.ModuleList(members), reduction

    def inputs(self, videos: list[VideoFeatures]) -> list[VideoFeatures]:
        """The videos, with their rows as `forward` takes them."""
        return self.reduction.applied(videos) if self.reduction else list(map(copy.copy, videos))

    def forward(
        self, features: Tensor, mask: Tensor, seeds: list[int] | None = None
    ) -> list[Output]:
        return [
            member(features, mask, seeds and [seed + number for seed in seeds])
            for number, member in enumerate(self.members)
        ]


def pooled(outputs: list[Output]) -> tuple[Tensor, Tensor]:
    """All members' scores (queries, classes) and segments for one window.

    Half of a score is the query's own, and half is the mean of what the members make of it.
    """
    scores = torch.cat([output.scores[0] for output in outputs])
    segments = torch.cat([output.segments[0] for output in outputs])
    if len(outputs) > 1:
        support = torch.zeros_like(scores)
        for output in outputs:
            near = (iou(segments[:, None], output.segments[0]) / AGREEMENT).clamp(max=1).square()
            near, nearest = near.topk(min(8, near.shape[1]))
            support += (near[..., None] * output.scores[0][nearest]).amax(1)
        scores = (scores + support / len(outputs)) / 2
    return scores, segments
