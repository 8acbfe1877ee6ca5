"""From features to the default recipe's first nodes, with the augmentation that small sets need."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from agt.train.config import TrainConfig
from agt.train.model.noise import SampleNoise

CHANNEL_DROPOUT = 0.2
SCENE_DROPOUT = 0.5
# These are in standard deviations of the features.
DRIFT = 0.6  # slow noise, which a few neighbouring nodes share
GHOST = 0.35  # of another crop, played backwards and unlabelled
JITTER = 0.3  # of each node, and of the whole crop
DRIFT_NODES = 6


def limited(features: Tensor, mean: Tensor, spread: Tensor, limit: float) -> Tensor:
    """Within `limit` spreads of the mean. 0 is no limit."""
    return features.clamp(mean - limit * spread, mean + limit * spread) if limit else features


class Embedding(nn.Module):
    """What a window's rows share, its scene, is taken out of them and has a path of its own.

    The scene often tells the class, but with few videos it only tells the video, so that path
    is dropped half of the time.
    """

    mean: Tensor
    spread: Tensor

    def __init__(self, config: TrainConfig) -> None:
        super().__init__()
        inputs, self.strength = config.components or config.inputs, config.augmentation
        self.limit = 0 if config.components else config.outlier_limit
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("spread", torch.ones(inputs))
        self.change = nn.Linear(inputs, config.width, bias=False)
        self.scene = nn.Linear(inputs, config.width)
        nn.init.zeros_(self.scene.weight)
        # Adam moves every weight at one rate, so wide features would move the nodes too fast.
        self.gain = min(1.0, (256 / inputs) ** 0.5)
        self.change.weight.data /= self.gain

    def forward(self, features: Tensor, mask: Tensor, noise: SampleNoise) -> Tensor:
        nodes, inputs = features.shape[1:]
        features = limited(features, self.mean, self.spread, self.limit)
        share = (mask / mask.sum(1, keepdim=True))[:, None]
        with torch.autocast(features.device.type, enabled=False):
            scene = share @ features
        scale = noise.drop(self.gain / self.spread, CHANNEL_DROPOUT, 1, inputs)
        change = self.change((features - scene).mul_(scale)) * mask[..., None]
        scene = self.scene(noise.drop((scene - self.mean) * scale, SCENE_DROPOUT, 1, 1))
        if not noise:
            return change + scene
        # The projection is linear, so all of this can be added after it, where it is cheap.
        partner = (torch.arange(len(change), device=mask.device) ^ 1).clamp(max=len(change) - 1)
        ghost = GHOST * noise.centred(1, 1) * change[partner].flip(1)
        drift = self.change(DRIFT * self.gain * noise.centred(nodes // DRIFT_NODES + 1, inputs))
        drift = functional.interpolate(drift.mT, nodes, mode="linear").mT
        size = (share @ (change + scene).detach().square().mean(-1, keepdim=True)).sqrt()
        jitter = noise.centred(nodes, change.shape[-1]) + noise.centred(1, change.shape[-1])
        return change + scene + self.strength * (ghost + drift) + JITTER * size * jitter
