"""The default recipe's losses, by name. Each is a sum over the batch."""

import torch
from torch import Tensor
from torch.nn import functional

from agt.train.config import TrainConfig
from agt.train.model.geometry import generalised_iou, iou, length, take
from agt.train.model.matcher import match
from agt.train.records import Predictions, Proposals, Targets

COPIES = 3  # queries matched to each action in the default recipe
LEAST_OVERLAP = 0.2  # below which a match is by chance, and teaches nothing
PROPOSERS = 4  # about how many nodes propose each action
SAME_SPAN = 0.8  # actions that overlap this much can share a prediction


def query_losses(
    layers: list[Predictions], targets: Targets, config: TrainConfig
) -> dict[str, Tensor]:
    """Matched queries learn their action's ends, and their overlap with it as their score."""
    with torch.no_grad():
        overlaps = [
            generalised_iou(one.segments[:, :, None], targets.segments[:, None]) for one in layers
        ]
        costs = [
            -2 * overlap - targets.of_class(one.logits).sigmoid()
            for one, overlap in zip(layers, overlaps, strict=True)
        ]
        matches = match(torch.stack(costs), layers[0].mask, targets, COPIES)
    terms: dict[str, list[Tensor]] = {"class": [], "l1": [], "iou": []}
    for (logits, segments, mask), overlap, matched in zip(layers, overlaps, matches, strict=True):
        action = matched.clamp(min=0)
        wanted = take(targets.segments, action)
        hit = (matched >= 0) & (overlap.gather(2, action[..., None])[..., 0] > LEAST_OVERLAP)
        quality = overlap.relu() * (_sharing(wanted, targets) & hit[..., None])
        counted = mask & (hit | targets.counts(segments))
        terms["class"].append(_quality_focal(logits, _by_class(quality, targets, logits), counted))
        error = (segments - wanted).abs().sum(-1) / length(wanted).clamp(min=1)
        terms["l1"].append(config.l1 * (error * hit).sum())
        terms["iou"].append(config.iou * ((1 - generalised_iou(segments, wanted)) * hit).sum())
    return {name: torch.stack(values).mean() / COPIES for name, values in terms.items()}


def proposal_losses(proposals: Proposals, targets: Targets) -> dict[str, Tensor]:
    """An action is proposed by the nodes near its middle, on the scales that suit its length."""
    logits, segments, mask = proposals.predictions
    centres, scales = proposals.centres[:, None], proposals.scales[:, None]
    with torch.no_grad():
        spans, middles = length(targets.segments)[:, None], targets.segments.mean(-1)[:, None]
        # A scale is at its best with actions 6 nodes long. The end scales take what lies beyond.
        ideal = (spans / 6.0).clamp(min=1).minimum(scales.max())
        distance = (centres - middles).abs()
        near = distance <= torch.minimum(1.5 * scales, spans / 2).maximum(scales / 2)
        able = (
            near & ((scales / ideal).log2().abs() <= 0.8) & targets.mask[:, None] & mask[..., None]
        )
        shortest, action = torch.where(able, spans, torch.inf).min(-1)
        hit, wanted = shortest.isfinite(), take(targets.segments, action)
        quality = (_sharing(wanted, targets) & hit[..., None]).float()
        nodes = proposals.presence.shape[1]
        inside = (spans / 2 - distance[:, :nodes] + 0.5).clamp(0, 1) * targets.mask[:, None]
        presence = _by_class(inside, targets, proposals.presence)
        presence[..., -1] = (1 - presence.sum(-1)).relu()
        # In ignored time, only what is known to be an action is learned.
        counted = targets.counts(torch.cat([centres - 0.5, centres + 0.5], -1)[None])
        known = counted[:, :nodes, None] | (presence > 0)
        known[..., -1] = counted[:, :nodes]
    going_on = functional.binary_cross_entropy_with_logits(
        proposals.presence, presence, reduction="none"
    )
    return {
        "proposal_class": _quality_focal(
            logits, _by_class(quality, targets, logits), mask & (hit | counted)
        )
        / PROPOSERS,
        "proposal_iou": 2 * ((1 - generalised_iou(segments, wanted)) * hit).sum() / PROPOSERS,
        "presence": 0.05 * ((going_on * known).sum(-1) * mask[:, :nodes]).sum(),
    }


def _quality_focal(logits: Tensor, wanted: Tensor, mask: Tensor) -> Tensor:
    """Cross entropy, weighted by the square of the error (Li et al., Generalized Focal Loss)."""
    entropy = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    return ((entropy * (logits.sigmoid() - wanted).square()).sum(-1) * mask).sum()


def _sharing(segments: Tensor, targets: Targets) -> Tensor:
    """Which actions lie on each of the segments: (batch, queries, actions)."""
    overlap = iou(segments[:, :, None], targets.segments[:, None])
    return (overlap > SAME_SPAN) & targets.mask[:, None]


def _by_class(values: Tensor, targets: Targets, like: Tensor) -> Tensor:
    """From (batch, queries, actions), the largest value in each class."""
    classes = targets.classes[:, None].expand_as(values)
    return torch.zeros_like(like).scatter_reduce(2, classes, values, "amax")
