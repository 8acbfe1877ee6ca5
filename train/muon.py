"""Muon (Jordan et al., 2024): momentum whose step has the same size in every direction.

torch.optim.Muon takes one matrix at a time, in bfloat16, which most CPUs lack. With many small
matrices that would cost more than the model, so those of one shape are stacked here, in float32.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
QUINTIC = (3.4445, -4.775, 2.0315)  # each round of it moves every singular value towards 1
ROUNDS = 5
SIZE = 0.2  # the root mean square of an AdamW step, for each unit of its learning rate
HASTE = 4  # it bears a rate this much higher


class Muon(torch.optim.Optimizer):
    """`lr` and `weight_decay` are AdamW's, whose values it is scaled to share."""

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        shapes = defaultdict(list)
        for matrix in matrices:
            shapes[matrix.shape].append(matrix)
        groups = [{"params": alike} for alike in shapes.values()]
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            matrices, rate = group["params"], HASTE * group["lr"]
            gradients = torch.stack([matrix.grad for matrix in matrices])
            momentum = self.state[matrices[0]].setdefault("momentum", torch.zeros_like(gradients))
            ahead = gradients.lerp(momentum.lerp_(gradients, 1 - MOMENTUM), MOMENTUM)
            steps = orthogonal(ahead) * (SIZE * max(ahead.shape[1:]) ** 0.5)
            for matrix, step in zip(matrices, steps, strict=True):
                matrix.mul_(1 - rate * group["weight_decay"]).sub_(step, alpha=rate)


def orthogonal(matrices: Tensor) -> Tensor:
    """Each of a stack with its singular values near 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonal(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    linear, cubic, quintic = QUINTIC
    for _ in range(ROUNDS):
        gram = matrices @ matrices.mT
        powers = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, powers, matrices, beta=linear)
    return matrices
