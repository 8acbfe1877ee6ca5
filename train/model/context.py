"""The default recipe's encoder: a context graph at several time scales, and its proposals."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from agt.train.config import TrainConfig
from agt.train.model.embedding import Embedding
from agt.train.model.layers import ABSENT, Attention, feed_forward, padding_bias
from agt.train.model.noise import SampleNoise
from agt.train.records import Predictions, Proposals

REACH = 8  # nodes on each side that a node has edges to
RARE = -math.log(99)  # the logit that every class starts from
SOME = -2.0  # and in the per-frame head, where more is positive


def classifier(width: int, classes: int, start: float = RARE) -> nn.Linear:
    layer = nn.Linear(width, classes)
    nn.init.constant_(layer.bias, start)
    return layer


class Convolution(nn.Module):
    """Over three nodes, then a norm and a ReLU."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(3 * width, width), nn.LayerNorm(width)

    def forward(self, nodes: Tensor, mask: Tensor) -> Tensor:
        # As a picture one node high with its channels last, neither of these is copied.
        picture = (nodes * mask[..., None])[:, None].permute(0, 3, 1, 2)
        kernel = self.linear.weight.unflatten(1, (1, 3, -1)).permute(0, 3, 1, 2)
        mixed = functional.conv2d(picture, kernel, self.linear.bias, padding=(0, 1))
        return self.norm(mixed[:, :, 0].mT).relu()


class ContextBlock(nn.Module):
    """Attention along the edges to a node's neighbours, each with a learned weight by offset."""

    offsets: Tensor

    def __init__(self, config: TrainConfig) -> None:
        super().__init__()
        self.graph, self.dropout = config.graph, config.dropout
        self.attention = Attention(config.width, config.heads)
        self.feed = feed_forward(config.width, 2 * config.width, config.width)
        self.norms = nn.ModuleList(nn.LayerNorm(config.width) for _ in range(2))
        if config.graph:
            # Half of the heads start by looking back and half ahead, some near and some far.
            head = torch.arange(config.heads)[:, None]
            aim = (1 - 2 * (head % 2)) * (1 + 2 * (head // 2))
            self.edge = nn.Parameter(-(torch.arange(-REACH, REACH + 1) - aim).abs() / aim.abs())
            offsets = torch.arange(3 * REACH) - torch.arange(REACH)[:, None]
            self.register_buffer("offsets", offsets, persistent=False)

    def forward(self, nodes: Tensor, mask: Tensor, noise: SampleNoise) -> Tensor:
        normed = self.norms[0](nodes)
        if self.graph:
            mixed = self._along_edges(normed, mask)
        else:
            mixed = self.attention(normed, normed, normed, padding_bias(mask))
        nodes = nodes + noise.drop(mixed, self.dropout, 1, 1)
        return nodes + noise.drop(self.feed(self.norms[1](nodes)), self.dropout, 1, 1)

    def _along_edges(self, nodes: Tensor, mask: Tensor) -> Tensor:
        """Each run of REACH nodes attends to itself and the runs on either side."""
        batch, count, width = nodes.shape
        spare = -count % REACH

        def around(values: Tensor) -> Tensor:
            runs = functional.pad(values, (0, 0, REACH, REACH + spare)).unflatten(1, (-1, REACH))
            return torch.cat([runs[:, :-2], runs[:, 1:-1], runs[:, 2:]], 2).flatten(0, 1)

        attention = self.attention
        queries = functional.pad(attention.query(nodes), (0, 0, 0, spare)).reshape(-1, REACH, width)
        edge = functional.pad(self.edge, (0, REACH), value=ABSENT)[:, self.offsets]
        bias = edge + padding_bias(around(mask[..., None])[..., 0])
        keys, values = around(attention.key(nodes)), around(attention.value(nodes))
        return attention.mix(queries, keys, values, bias).reshape(batch, -1, width)[:, :count]


class ContextGraph(nn.Module):
    def __init__(self, config: TrainConfig) -> None:
        super().__init__()
        self.embed = Embedding(config)
        self.stem = nn.ModuleList(Convolution(config.width) for _ in range(2))
        self.scales = nn.ModuleList(
            nn.ModuleList(ContextBlock(config) for _ in range(config.encoder_layers))
            for _ in range(config.scales)
        )
        self.norm = nn.LayerNorm(config.width)
        self.tower = nn.ModuleList(Convolution(config.width) for _ in range(2))
        self.classify = classifier(config.width, len(config.labels))
        self.present = classifier(config.width, len(config.labels) + config.background, SOME)
        self.reach = nn.Linear(config.width, 2)

    def forward(
        self, features: Tensor, mask: Tensor, noise: SampleNoise
    ) -> tuple[Tensor, Tensor, Proposals]:
        """Return the finest scale's nodes, the state behind each proposal, and the proposals."""
        nodes = self.embed(features, mask, noise)
        for convolution in self.stem:
            nodes = nodes + convolution(nodes, mask)
        levels: list[Tensor] = []
        masks = []
        for blocks in self.scales:
            if levels:
                nodes, mask = _halved(nodes, mask)
            for block in blocks:  # type: ignore[attr-defined]
                nodes = block(nodes, mask, noise)
            levels.append(nodes)
            masks.append(mask)
        for fine in reversed(range(len(levels) - 1)):  # coarse nodes pass their view down
            coarse = levels[fine + 1].repeat_interleave(2, 1)[:, : levels[fine].shape[1]]
            levels[fine] = levels[fine] + coarse / 2
        # All scales in one row, with a padded node after each, so that the heads run once.
        state = self.norm(torch.cat([functional.pad(level, (0, 0, 0, 1)) for level in levels], 1))
        mask = torch.cat([functional.pad(level, (0, 1)) for level in masks], 1)
        finest = state[:, : features.shape[1]]
        for convolution in self.tower:
            state = convolution(state, mask)
        counts = [torch.arange(level.shape[1] + 1, device=mask.device) for level in levels]
        scales = torch.cat([torch.full_like(count, 2**n) for n, count in enumerate(counts)]).float()
        centres = (torch.cat(counts) + 0.5) * scales
        before, after = (3 * functional.softplus(self.reach(state).float())).unbind(-1)
        segments = torch.stack([centres - before * scales, centres + after * scales], -1)
        predictions = Predictions(self.classify(state).float(), segments, mask)
        return finest, state, Proposals(predictions, centres, scales, self.present(finest).float())


def _halved(nodes: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    odd = mask.shape[1] % 2
    pairs = functional.pad(nodes, (0, 0, 0, odd)).unflatten(1, (-1, 2))
    real = functional.pad(mask, (0, odd)).unflatten(1, (-1, 2))
    first, second = pairs.unbind(2)
    return torch.where(real[..., 1:], torch.maximum(first, second), first), real[..., 0]
