"""Pooling a picture's tokens where something happens."""

from torch import Tensor
from torch.nn import functional

STILL = 0.002  # about a tenth of a grey level, as ImageNet scales them


def change_weights(clips: Tensor, patch: int) -> Tensor:
    """Each patch's share of the change in (batch, 3, frames, size, size), as (batch, 1, patches).

    A plain mean is mostly background, above all where the animal or person is small. In a still
    picture the shares are equal.
    """
    change = (clips[:, :, 1:] - clips[:, :, :-1]).abs().flatten(1, 2).mean(1, keepdim=True)
    weights = functional.avg_pool2d(change, patch).flatten(2) + STILL
    return weights / weights.sum(2, keepdim=True)
