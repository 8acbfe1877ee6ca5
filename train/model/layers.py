"""The parts that both recipes are built from. Nodes are (batch, nodes, width)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

ABSENT = -1e4  # added to the score of an edge that is not there


class Attention(nn.Module):
    """Multi-head attention. `bias` is added to the scores: (batch, heads, queries, keys)."""

    def __init__(self, width: int, heads: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.heads, self.dropout = heads, dropout
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
        return self.mix(self.query(queries), self.key(keys), self.value(values), bias)

    def mix(self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
        """Attend with inputs that are already projected."""
        q, k, v = (split_heads(part, self.heads) for part in (queries, keys, values))
        dropout = self.dropout * self.training
        mixed = functional.scaled_dot_product_attention(q, k, v, bias.to(q.dtype), dropout)
        return self.out(join_heads(mixed))

    def weights(self, queries: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
        """How much each query takes from each key, as the mean of the heads."""
        q, k = split_heads(self.query(queries), self.heads), split_heads(self.key(keys), self.heads)
        return (q @ k.mT / q.shape[-1] ** 0.5 + bias).softmax(-1).mean(1)


def split_heads(nodes: Tensor, heads: int) -> Tensor:
    return nodes.unflatten(-1, (heads, -1)).transpose(1, 2)


def join_heads(nodes: Tensor) -> Tensor:
    return nodes.transpose(1, 2).flatten(2)


def padding_bias(mask: Tensor) -> Tensor:
    """The bias that hides padded keys."""
    return torch.where(mask, 0.0, ABSENT)[:, None, None]


def feed_forward(width: int, hidden: int, outputs: int, dropout: float = 0.0) -> nn.Sequential:
    layers = nn.Linear(width, hidden), nn.ReLU(), nn.Dropout(dropout), nn.Linear(hidden, outputs)
    return nn.Sequential(*layers)
