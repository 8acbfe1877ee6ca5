"""Statistics of optical flow and of change in brightness. Nothing here is learned.

An image model cannot tell sitting down from standing up. These say where things move, which way
and how fast, on scales that are logarithmic because a mouse and a passer-by differ a hundredfold.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from agt.pipeline.features.recipe import FeatureRecipe

CELLS = 32  # the fields are first averaged to this many each way
GRIDS = (1, 2, 4)
DIRECTIONS = 8
SPEEDS = (0.25, 0.5, 1, 2, 4, 8)  # in 224ths of the frame, from one sample to the next
CHANGES = (1, 2, 4, 8, 16, 32)  # in grey levels


class Motion(nn.Module):
    def forward(self, fields: Tensor) -> Tensor:
        """(batch, 3, frames, size, size) of x, y and change, to (batch, 179)."""
        cells = functional.adaptive_avg_pool2d(fields.flatten(1, 2), CELLS)
        x, y, change = cells.unflatten(1, (3, -1)).unbind(1)
        speed = (x * x + y * y).sqrt()
        parts = _grids(x, y, change), _counts(x, y, speed, change), _moments(x, y, speed, change)
        return torch.cat(parts, 1)


def _grids(x: Tensor, y: Tensor, change: Tensor) -> Tensor:
    """How much moves right, left, down and up, and changes, in each part of the picture."""
    maps = 4 * torch.stack([x, -x, y, -y, change / 4], 1).relu().mean(2)
    parts = [functional.avg_pool2d(maps, CELLS // grid).flatten(1) for grid in GRIDS]
    return torch.cat(parts, 1).log1p()


def _counts(x: Tensor, y: Tensor, speed: Tensor, change: Tensor) -> Tensor:
    """How many cells pass each speed, in each direction and in any, and each change."""
    frames = x.shape[1]
    x, y, speed, change = (field.flatten(1)[:, None] for field in (x, y, speed, change))
    angles = torch.arange(DIRECTIONS)[:, None] * (2 * math.pi / DIRECTIONS)
    along = (x * angles.cos() + y * angles.sin()) / (speed + 1e-6)
    heading = (8 * along).softmax(1)
    fast = _passes(speed, SPEEDS)
    counts = (
        (fast @ heading.transpose(1, 2)).flatten(1),
        fast.sum(2),
        _passes(change, CHANGES).sum(2),
    )
    return (torch.cat(counts, 1) / frames).log1p()


def _passes(values: Tensor, limits: tuple[float, ...]) -> Tensor:
    """A ramp and not a step, so that a rounding error cannot change a count."""
    return torch.cat([(2 * values / limit - 1.5).clamp(0, 1) for limit in limits], 1)


def _moments(x: Tensor, y: Tensor, speed: Tensor, change: Tensor) -> Tensor:
    """The place and shape of what changes, and how that shifts, grows and turns."""
    weights = change * change + 0.01
    weights = weights / weights.sum((1, 2, 3), keepdim=True)

    def mean(values: Tensor) -> Tensor:
        return (weights * values).sum((1, 2, 3), keepdim=True)

    line = torch.arange(CELLS) * (2 / (CELLS - 1)) - 1
    shape, offsets = [], []
    for place in (line, line[:, None]):
        centre = mean(place)
        spread = mean((place - centre) ** 2).sqrt()
        shape += [centre, spread]
        offsets.append((place - centre) / (spread + 0.02))
    factors = torch.ones(1), *offsets
    flows = [2 * mean(field * factor) for field in (x, y, speed) for factor in factors]
    signed_logs = [flow.sign() * flow.abs().log1p() for flow in flows]
    return torch.cat([*shape, mean(offsets[0] * offsets[1]), *signed_logs], 1).flatten(1)


def load(recipe: FeatureRecipe) -> nn.Module:
    return Motion()
