"""The default recipe's decoder: an action query graph whose nodes are segments."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from agt.train.config import TrainConfig
from agt.train.model.context import classifier
from agt.train.model.geometry import generalised_iou, iou, length, take
from agt.train.model.layers import Attention, feed_forward, padding_bias
from agt.train.model.noise import SampleNoise
from agt.train.records import Predictions

# A query has an edge to each of these stretches of context, in units of its own length.
STRETCHES = (-0.6, -0.25, 0.0, 0.15, 0.38, 0.62, 0.85, 1.0, 1.25, 1.6)
SHORTEST = 0.1  # nodes


def choose_queries(proposals: Predictions, counts: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """The best proposals that are unlike better ones: their indices, and which are real."""
    scores = proposals.logits.amax(-1).sigmoid().masked_fill(~proposals.mask, -1)
    scores, order = scores.sort(dim=-1, descending=True, stable=True)
    scores, order = scores[:, : 6 * most], order[:, : 6 * most]
    segments = take(proposals.segments, order)
    segments = segments.mT.contiguous().mT  # the starts together, so that comparing is vectorised
    repeated = iou(segments[:, :, None], segments[:, None]).tril(-1).amax(-1)
    places = torch.arange(scores.shape[1], device=scores.device)
    eligible = (scores >= 0) & (places < 6 * counts[:, None])
    merit = torch.where(eligible, scores * (1.001 - repeated), -1)
    merit, best = merit.sort(dim=-1, descending=True, stable=True)
    return order.gather(1, best[:, :most]), ((merit >= 0) & (places < counts[:, None]))[:, :most]


def stretch_means(sums: Tensor, nodes: Tensor, segments: Tensor, cuts: Tensor) -> Tensor:
    """Mean context in each stretch, (batch, queries, stretches, width), from running sums.

    Past either end of the video the context is zero.
    """
    span = length(segments)[..., None].clamp(min=1)
    at = (segments[..., :1] + length(segments)[..., None] / 2 + (cuts - 0.5) * span).flatten(1)
    at = torch.minimum(at.clamp(min=0), nodes[:, None])
    whole = at.nan_to_num().floor().clamp(max=sums.shape[1] - 2)
    rows = whole.long() + torch.arange(len(sums), device=at.device)[:, None] * sums.shape[1]
    flat = sums.flatten(0, 1)
    low, high = functional.embedding(rows, flat), functional.embedding(rows + 1, flat)
    totals = torch.lerp(low, high, (at - whole)[..., None]).unflatten(1, (-1, len(cuts)))
    return totals.diff(dim=2) / (cuts.diff() * span)[..., None]


class QueryBlock(nn.Module):
    cuts: Tensor

    def __init__(self, config: TrainConfig) -> None:
        super().__init__()
        width = config.width
        self.dropout = config.dropout
        self.register_buffer("cuts", torch.tensor(STRETCHES), persistent=False)
        self.across = feed_forward((len(STRETCHES) - 1) * (width // 2) + 1, width, width)
        self.among = Attention(width, config.heads)
        self.edge = feed_forward(5, 16, config.heads) if config.graph else None
        self.feed = feed_forward(width, 2 * width, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.classify = classifier(width, len(config.labels))
        self.move = nn.Linear(width, 2)
        nn.init.zeros_(self.move.weight)
        nn.init.zeros_(self.move.bias)

    def forward(
        self, state: Tensor, given: Predictions, sums: Tensor, nodes: Tensor, noise: SampleNoise
    ) -> tuple[Tensor, Predictions, Tensor | None]:
        """Read the context around each segment, compare with the other queries, and refine."""
        segments = given.segments.detach()
        span = length(segments)[..., None].clamp(min=SHORTEST)
        context = stretch_means(sums, nodes, segments, self.cuts).flatten(2)
        state = state + self.across(torch.cat([context, span.log() - 2], -1))
        bias = padding_bias(given.mask)
        if self.edge:
            bias = bias + self.edge(_relations(segments, given.logits.detach())).permute(0, 3, 1, 2)
        normed = self.norms[0](state)
        edges = None if self.training else self.among.weights(normed, normed, bias)
        state = state + noise.drop(self.among(normed, normed, normed, bias), self.dropout, 1, 1)
        state = state + noise.drop(self.feed(self.norms[1](state)), self.dropout, 1, 1)
        normed = self.norms[2](state)
        # Each end moves by less than half of the length, so the ends cannot cross.
        moved = segments + 0.49 * span * (0.2 * self.move(normed).float()).tanh()
        return state, Predictions(self.classify(normed).float(), moved, given.mask), edges


def _relations(segments: Tensor, logits: Tensor) -> Tensor:
    """For each pair of queries: overlap, offset, length ratio, and lead in score."""
    own, other = segments[:, :, None], segments[:, None]
    span, other_span = length(own).clamp(min=SHORTEST), length(other).clamp(min=SHORTEST)
    overlap = generalised_iou(own, other)
    offset = ((other.mean(-1) - own.mean(-1)) / span).asinh()
    score = logits.amax(-1).sigmoid()
    lead = score[:, None] - score[:, :, None]
    return torch.stack([3 * overlap, offset, offset.abs(), (other_span / span).log(), 3 * lead], -1)
