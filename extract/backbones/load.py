"""From a recipe to its frozen network."""

from importlib import import_module

import torch
from torch import Tensor, nn

from agt.pipeline.features.recipe import FeatureRecipe


def load_backbone(recipe: FeatureRecipe) -> nn.Module:
    """The plain module, from (batch, channels, frames, size, size) to (batch, width, ...)."""
    file = recipe.backbone.partition(":")[0]
    return import_module(f"agt.extract.backbones.{file}").load(recipe).eval().requires_grad_(False)


def pooled_rows(maps: Tensor, rows: int) -> Tensor:
    """A module's output as (batch * rows, width): each row is the mean of its share of the time."""
    shares = maps.reshape(*maps.shape[:2], rows, -1).mean(3, dtype=torch.float32)
    return shares.transpose(1, 2).flatten(0, 1)
