"""Overlap between segments, which are tensors with (start, end) in their last axis."""

import torch
from torch import Tensor

TINY = 1e-9


def iou(a: Tensor, b: Tensor) -> Tensor:
    """Intersection over union, broadcast over the leading axes."""
    shared = (torch.minimum(a[..., 1], b[..., 1]) - torch.maximum(a[..., 0], b[..., 0])).relu()
    return shared / (length(a) + length(b) - shared).clamp(min=TINY)


def generalised_iou(a: Tensor, b: Tensor) -> Tensor:
    """The same where they touch, and falling towards -1 as they move apart."""
    shared = torch.minimum(a[..., 1], b[..., 1]) - torch.maximum(a[..., 0], b[..., 0])
    return shared / (length(a) + length(b) - shared).clamp(min=TINY)


def length(segments: Tensor) -> Tensor:
    return segments[..., 1] - segments[..., 0]


def take(values: Tensor, index: Tensor) -> Tensor:
    """From (batch, n, k), the rows that (batch, m) names: (batch, m, k)."""
    return values.gather(1, index[..., None].expand(-1, -1, values.shape[-1]))
