"""The Activity Graph Transformer of Nawhal and Mori (arXiv 2101.08540)."""

from typing import cast

import torch
from torch import Tensor, nn

from agt.train.config import TrainConfig
from agt.train.model.graph import GraphSelfAttention, GraphToGraphAttention
from agt.train.model.layers import feed_forward
from agt.train.records import Output, Predictions


class Block(nn.Module):
    """Post-norm. A decoder block also attends to the context graph."""

    def __init__(self, config: TrainConfig, decoder: bool) -> None:
        super().__init__()
        sizes = config.width, config.heads, config.dropout, config.graph
        self.among = GraphSelfAttention(*sizes)
        self.across = GraphToGraphAttention(*sizes) if decoder else None
        self.feed = feed_forward(config.width, 4 * config.width, config.width, config.dropout)
        self.norms = nn.ModuleList(nn.LayerNorm(config.width) for _ in range(2 + decoder))
        self.drop = nn.Dropout(config.dropout)

    def forward(self, nodes: Tensor, positions: Tensor, mask: Tensor, *context: Tensor) -> Tensor:
        nodes = self.norms[0](nodes + self.drop(self.among(nodes, positions, mask)))
        if self.across:
            nodes = self.norms[2](nodes + self.drop(self.across(nodes + positions, *context)))
        return self.norms[1](nodes + self.drop(self.feed(nodes)))


class PaperModel(nn.Module):
    def __init__(self, config: TrainConfig) -> None:
        super().__init__()
        width = config.width
        self.project = nn.Linear(config.inputs, width)
        self.positions = nn.Parameter(torch.empty(config.nodes, width))
        self.queries = nn.Parameter(torch.empty(config.queries, width))
        self.encoder = nn.ModuleList(Block(config, False) for _ in range(config.encoder_layers))
        self.decoder = nn.ModuleList(Block(config, True) for _ in range(config.decoder_layers))
        self.classify = nn.Linear(width, len(config.labels) + 1)
        self.locate = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), feed_forward(width, width, 2)
        )
        for parameter in self.parameters():
            if parameter.ndim > 1:
                nn.init.xavier_uniform_(parameter)

    def forward(self, features: Tensor, mask: Tensor, seeds: list[int] | None = None) -> Output:
        """Segments are fractions of the video."""
        context, positions = self.project(features), self.positions[: features.shape[1]]
        for block in self.encoder:
            context = block(context, positions, mask)
        state = self.queries.new_zeros(len(features), *self.queries.shape)
        everyone = mask.new_ones(state.shape[:2])
        for block in self.decoder:
            before, state = state, block(state, self.queries, everyone, context, positions, mask)
        step = cast(Block, block).among.step
        edges = step.message.edges(before + self.queries) if step and not self.training else None
        logits = self.classify(state).float()
        with torch.autocast(state.device.type, enabled=False):  # bfloat16 is too coarse for times
            place, length = self.locate(state.float()).sigmoid().unbind(-1)
        start = place * (1 - length)  # so that 0 <= start <= end <= 1, with no dead gradient
        segments = torch.stack([start, start + length], -1)
        scores = logits.softmax(-1)[..., :-1]
        return Output([Predictions(logits, segments, everyone)], scores, segments, edges)
