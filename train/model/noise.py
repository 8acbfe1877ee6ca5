"""Random draws for augmentation inside the model, from each sample's own seed."""

import torch
from torch import Tensor


class SampleNoise:
    """Every draw has the batch as its first axis. Without seeds, nothing is disturbed."""

    def __init__(self, seeds: list[int] | None, device: torch.device) -> None:
        self.device = device
        self.generators = [torch.Generator(device).manual_seed(seed) for seed in seeds or []]

    def __bool__(self) -> bool:
        return bool(self.generators)

    def uniform(self, *shape: int) -> Tensor:
        draws = [torch.rand(shape, generator=one, device=self.device) for one in self.generators]
        return torch.stack(draws)

    def centred(self, *shape: int) -> Tensor:
        """Zero mean and unit variance."""
        return (self.uniform(*shape) - 0.5) * 12**0.5

    def drop(self, values: Tensor, rate: float, *shape: int) -> Tensor:
        """Dropout, with one draw for each place in `shape`."""
        if not (self and rate):
            return values
        return values * ((self.uniform(*shape) >= rate) / (1 - rate))
