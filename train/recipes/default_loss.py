"""The losses, by name. Each is a sum over the samples, divided by their usual number of actions."""

import torch
from torch import Tensor
from torch.nn import functional

from agt.train.config import TrainConfig
from agt.train.geometry import generalised_iou, iou, length, take
from agt.train.matcher import match
from agt.train.records import Batch, Output, Predictions, Proposals, Targets

NO_ACTION_WEIGHT = 0.1
COPIES = 3  # queries matched to each action in the default recipe
LEAST_OVERLAP = 0.2  # below which a match is by chance, and teaches nothing
PROPOSERS = 4  # about how many nodes propose each action
SAME_SPAN = 0.8  # actions that overlap this much can share a prediction


def losses(output: Output, batch: Batch, plan: TrainConfig) -> dict[str, Tensor]:
    if output.proposals is None:
        terms = _paper_losses(output.layers[-1], batch, plan)
    else:
        terms = _proposal_losses(output.proposals, batch.targets)
        if output.layers:
            terms |= _query_losses(output.layers, batch.targets, plan)
    return {name: term / (len(batch.seeds) * batch.usual_actions) for name, term in terms.items()}


def _paper_losses(predicted: Predictions, batch: Batch, plan: TrainConfig) -> dict[str, Tensor]:
    logits, segments, mask = predicted
    targets = batch.targets
    with torch.no_grad():
        pairs = segments[:, :, None], targets.segments[:, None]
        cost = plan.l1 * (pairs[0] - pairs[1]).abs().sum(-1) + plan.iou * (1 - iou(*pairs))
        matched = match((cost - _of_class(logits.softmax(-1), targets))[None], mask, targets)[0]
    hit, action = matched >= 0, matched.clamp(min=0)
    classes = torch.where(hit, targets.classes.gather(1, action), logits.shape[-1] - 1)
    entropy = functional.cross_entropy(logits.mT, classes, reduction="none")
    actions = min(batch.usual_actions, plan.queries)
    weight = actions + NO_ACTION_WEIGHT * (plan.queries - actions)  # so it is a weighted mean
    wanted = take(targets.segments, action)
    return {
        "class": (entropy * torch.where(hit, 1, NO_ACTION_WEIGHT)).sum()
        * batch.usual_actions
        / weight,
        "l1": plan.l1 * ((segments - wanted).abs().sum(-1) * hit).sum(),
        "iou": plan.iou * ((1 - iou(segments, wanted)) * hit).sum(),
    }


def _query_losses(
    layers: list[Predictions], targets: Targets, plan: TrainConfig
) -> dict[str, Tensor]:
    """Matched queries learn their action's ends, and their overlap with it as their score."""
    with torch.no_grad():
        overlaps = [
            generalised_iou(one.segments[:, :, None], targets.segments[:, None]) for one in layers
        ]
        costs = [
            -2 * overlap - _of_class(one.logits, targets).sigmoid()
            for one, overlap in zip(layers, overlaps, strict=True)
        ]
        matches = match(torch.stack(costs), layers[0].mask, targets, COPIES)
    terms: dict[str, list[Tensor]] = {"class": [], "l1": [], "iou": []}
    for (logits, segments, mask), overlap, matched in zip(layers, overlaps, matches, strict=True):
        action = matched.clamp(min=0)
        wanted = take(targets.segments, action)
        hit = (matched >= 0) & (overlap.gather(2, action[..., None])[..., 0] > LEAST_OVERLAP)
        quality = overlap.relu() * (_sharing(wanted, targets) & hit[..., None])
        terms["class"].append(_quality_focal(logits, _by_class(quality, targets, logits), mask))
        error = (segments - wanted).abs().sum(-1) / length(wanted).clamp(min=1)
        terms["l1"].append(plan.l1 * (error * hit).sum())
        terms["iou"].append(plan.iou * ((1 - generalised_iou(segments, wanted)) * hit).sum())
    return {name: torch.stack(values).mean() / COPIES for name, values in terms.items()}


def _proposal_losses(proposals: Proposals, targets: Targets) -> dict[str, Tensor]:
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
    going_on = functional.binary_cross_entropy_with_logits(
        proposals.presence, presence, reduction="none"
    )
    return {
        "proposal_class": _quality_focal(logits, _by_class(quality, targets, logits), mask)
        / PROPOSERS,
        "proposal_iou": 2 * ((1 - generalised_iou(segments, wanted)) * hit).sum() / PROPOSERS,
        "presence": 0.05 * (going_on.sum(-1) * mask[:, :nodes]).sum(),
    }


def _quality_focal(logits: Tensor, wanted: Tensor, mask: Tensor) -> Tensor:
    """Cross entropy, weighted by the square of the error (Li et al., Generalized Focal Loss)."""
    entropy = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    return ((entropy * (logits.sigmoid() - wanted).square()).sum(-1) * mask).sum()


def _sharing(segments: Tensor, targets: Targets) -> Tensor:
    """Which actions lie on each of the segments: (batch, queries, actions)."""
    overlap = iou(segments[:, :, None], targets.segments[:, None])
    return (overlap > SAME_SPAN) & targets.mask[:, None]


def _of_class(values: Tensor, targets: Targets) -> Tensor:
    """From (batch, queries, classes), the value for each action's class."""
    return values.gather(2, targets.classes[:, None].expand(-1, values.shape[1], -1))


def _by_class(values: Tensor, targets: Targets, like: Tensor) -> Tensor:
    """From (batch, queries, actions), the largest value in each class."""
    classes = targets.classes[:, None].expand_as(values)
    return torch.zeros_like(like).scatter_reduce(2, classes, values, "amax")
