"""The default recipe: a context graph proposes segments, and a query graph refines them."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from agt.train.config import TrainConfig
from agt.train.model.context import ContextGraph
from agt.train.model.geometry import length, take
from agt.train.model.noise import SampleNoise
from agt.train.model.queries import QueryBlock, choose_queries
from agt.train.records import Output, Predictions

SPARE_QUERIES = 3  # so that a very short video still has a few
ROUGHNESS = 0.2  # of a proposal's length


class DefaultModel(nn.Module):
    def __init__(self, config: TrainConfig) -> None:
        super().__init__()
        self.queries, self.nodes = config.queries, config.nodes
        self.context = ContextGraph(config)
        self.decoder = nn.ModuleList(QueryBlock(config) for _ in range(config.decoder_layers))
        if config.decoder_layers:
            self.narrow = nn.Linear(config.width, config.width // 2)

    def forward(self, features: Tensor, mask: Tensor, seeds: list[int] | None = None) -> Output:
        """Segments are in nodes. With `seeds`, one for each sample, the input is augmented."""
        noise = SampleNoise(seeds, features.device)
        finest, states, proposals = self.context(features, mask, noise)
        dense = proposals.predictions
        if not self.decoder:
            scores = dense.logits.sigmoid() * dense.mask[..., None]
            return Output([], scores, dense.segments, None, proposals)
        nodes = mask.sum(1)
        with torch.no_grad():
            counts = (nodes * self.queries - 1) // self.nodes + 1 + SPARE_QUERIES
            most = (mask.shape[1] * self.queries - 1) // self.nodes + 1 + SPARE_QUERIES
            chosen, real = choose_queries(dense, counts, most)
        first = current = Predictions(
            take(dense.logits, chosen), take(dense.segments, chosen), real
        )
        if noise:
            # The encoder knows its training videos too well. Its proposals are made as rough
            # as they will be on new ones, or the decoder would have nothing to learn.
            rough = noise.centred(real.shape[1], 2) * noise.uniform(real.shape[1], 1)
            shift = ROUGHNESS * rough * length(first.segments)[..., None]
            current = first._replace(segments=first.segments + shift)
        state = take(states, chosen)
        narrow = self.narrow(finest).float() * mask[..., None]
        sums = functional.pad(narrow.cumsum(1), (0, 0, 1, 0))
        layers = []
        for block in self.decoder:
            state, current, edges = block(state, current, sums, nodes, noise)
            layers.append(current)
        scores = (first.logits.sigmoid() * current.logits.sigmoid()).sqrt() * real[..., None]
        return Output(layers, scores, current.segments, edges, proposals)
