"""The paper's graph message, graph step, and its two attentions."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from agt.train.model.layers import Attention, join_heads, padding_bias, split_heads

SLOPE = 0.1


class GraphMessage(nn.Module):
    """M(u, c), with alpha_ij = softmax_j LReLU(a . W_t u_i + b . W_s c_j) in each head."""

    def __init__(self, width: int, heads: int, shared: bool) -> None:
        super().__init__()
        self.heads = heads
        self.source = nn.Linear(width, width, bias=False)
        self.target = None if shared else nn.Linear(width, width, bias=False)
        self.a, self.b = (nn.Parameter(torch.empty(heads, width // heads)) for _ in range(2))

    def forward(self, nodes: Tensor, context: Tensor, mask: Tensor) -> Tensor:
        """Takes n log n time, and never forms alpha.

        The LReLU has one slope for the j with column_j > -row_i and another for the rest. On each
        side exp(score) is a product of a term in i and a term in j, so with the j sorted by
        column, both sums over j are running sums.
        """
        rows, columns, values = self._terms(nodes, context)
        real = mask[:, None].expand_as(columns)
        top = columns.detach().masked_fill(~real, -torch.inf).amax(-1, keepdim=True)
        rows, (columns, order) = rows + top, (columns - top).masked_fill(~real, 0).sort(-1)
        # A last channel of ones adds up to the softmax's denominator.
        values = functional.pad(values, (0, 1), value=1.0) * real[..., None]
        values = values.gather(2, order[..., None].expand_as(values))
        below = functional.pad(
            (values * (SLOPE * columns).exp()[..., None]).cumsum(2), (0, 0, 1, 0)
        )
        above = (values * columns.exp()[..., None]).flip(2).cumsum(2).flip(2)
        above = functional.pad(above, (0, 0, 0, 1))
        split = torch.searchsorted(columns.detach().contiguous(), -rows.detach().contiguous())
        split = split[..., None].expand(-1, -1, -1, values.shape[-1])
        largest = functional.leaky_relu(rows, SLOPE)
        sums = above.gather(2, split) * (rows - largest).exp()[..., None]
        sums = sums + below.gather(2, split) * (SLOPE * rows - largest).exp()[..., None]
        return functional.leaky_relu(join_heads(sums[..., :-1] / sums[..., -1:]), SLOPE)

    def edges(self, nodes: Tensor) -> Tensor:
        """alpha among one set of nodes, as the mean of the heads: (batch, nodes, nodes)."""
        rows, columns, _ = self._terms(nodes, nodes)
        scores = functional.leaky_relu(rows[..., None] + columns[..., None, :], SLOPE)
        return scores.softmax(-1).mean(1)

    def _terms(self, nodes: Tensor, context: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        values = split_heads(self.source(context), self.heads).float()
        targets = split_heads(self.target(nodes), self.heads).float() if self.target else values
        return (targets * self.a[:, None]).sum(-1), (values * self.b[:, None]).sum(-1), values


def standardise(nodes: Tensor, mask: Tensor) -> Tensor:
    """Over channels, then over a video's real nodes, with nothing learned."""
    nodes = functional.layer_norm(nodes, nodes.shape[-1:])
    share = (mask / mask.sum(1, keepdim=True))[..., None]
    centred = nodes - (nodes * share).sum(1, keepdim=True)
    return centred * ((centred.square() * share).sum(1, keepdim=True) + 1e-5).rsqrt()


class GraphStep(nn.Module):
    """G(u, c) = Norm(Linear(Norm(u + M(u, c))))."""

    def __init__(self, width: int, heads: int, shared: bool) -> None:
        super().__init__()
        self.message = GraphMessage(width, heads, shared)
        self.linear = nn.Linear(width, width)

    def forward(self, nodes: Tensor, mask: Tensor, context: Tensor, context_mask: Tensor) -> Tensor:
        mixed = standardise(nodes + self.message(nodes, context, context_mask), mask)
        return standardise(self.linear(mixed), mask)


class GraphAttention(nn.Module):
    """Attention whose queries have taken a graph step. Without `graph`, it is plain attention."""

    def __init__(self, width: int, heads: int, dropout: float, shared: bool, graph: bool) -> None:
        super().__init__()
        self.step = GraphStep(width, heads, shared) if graph else None
        self.attention = Attention(width, heads, dropout)


class GraphSelfAttention(GraphAttention):
    def __init__(self, width: int, heads: int, dropout: float, graph: bool = True) -> None:
        super().__init__(width, heads, dropout, True, graph)

    def forward(self, nodes: Tensor, positions: Tensor, mask: Tensor) -> Tensor:
        placed = nodes + positions
        graph = self.step(placed, mask, placed, mask) if self.step else placed
        return self.attention(graph, graph, nodes, padding_bias(mask))


class GraphToGraphAttention(GraphAttention):
    def __init__(self, width: int, heads: int, dropout: float, graph: bool = True) -> None:
        super().__init__(width, heads, dropout, False, graph)

    def forward(self, queries: Tensor, context: Tensor, positions: Tensor, mask: Tensor) -> Tensor:
        keys = context + positions
        if self.step:
            queries = self.step(queries, mask.new_ones(queries.shape[:2]), keys, mask)
        return self.attention(queries, keys, context, padding_bias(mask))
