"""Wide features as their principal components, which training then holds in their place."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from agt.train.config import TrainConfig
from agt.train.data.features import VideoFeatures
from agt.train.data.scales import feature_scales
from agt.train.model.embedding import limited

SCENE = 0.5  # of what a crop's rows share. In full, the first components would name the video


class Reduction(nn.Module):
    root: Tensor
    mean: Tensor
    spread: Tensor
    basis: Tensor

    def __init__(self, config: TrainConfig) -> None:
        super().__init__()
        self.limit = config.outlier_limit
        self.register_buffer("root", torch.tensor(False))
        self.register_buffer("mean", torch.zeros(config.inputs))
        self.register_buffer("spread", torch.ones(config.inputs))
        self.register_buffer("basis", torch.zeros(config.inputs, config.components))

    def fit(self, videos: list[VideoFeatures], crops: Tensor, mask: Tensor) -> None:
        """`crops` are of the videos. The components keep their sizes, at a mean square of 1."""
        self.root.fill_(crops.min() >= 0)
        mean, spread = feature_scales([one.mapped(self._evened, one.width) for one in videos])
        self.mean.copy_(torch.from_numpy(mean))
        self.spread.copy_(torch.from_numpy(spread))
        real, count = mask[..., None], self.basis.shape[1]
        rows = self._standard(crops.numpy()).mul_(real)
        rows -= (1 - SCENE) * rows.sum(1, keepdim=True) / real.sum(1, keepdim=True)
        _, sizes, basis = torch.svd_lowrank(rows.mul_(real).flatten(0, 1), count + 16)
        size = (sizes[:count].square().mean() / mask.sum()).sqrt()
        self.basis.copy_(basis[:, :count] / size.clamp(min=1e-6))

    def forward(self, rows: np.ndarray) -> np.ndarray:
        return (self._standard(rows) @ self.basis).numpy()

    def applied(self, videos: list[VideoFeatures]) -> list[VideoFeatures]:
        on_cpu = copy.deepcopy(self).cpu()  # loaders in other processes cannot use the GPU
        return [video.mapped(on_cpu, self.basis.shape[1]) for video in videos]

    def _evened(self, rows: np.ndarray) -> np.ndarray:
        """Means of ReLUs, such as an I3D's, have long tails, which a square root draws in."""
        return np.sqrt(rows.clip(0)) if self.root else rows

    def _standard(self, rows: np.ndarray) -> Tensor:
        evened = torch.as_tensor(self._evened(rows))
        return (limited(evened, self.mean, self.spread, self.limit) - self.mean).div_(self.spread)
