"""From a recipe to its frozen network."""

from importlib import import_module

from torch import nn

from agt.pipeline.features.recipe import FeatureRecipe


def load_backbone(recipe: FeatureRecipe) -> nn.Module:
    """The plain module, from (batch, channels, frames, size, size) to (batch, width, ...)."""
    network = import_module(f"agt.extract.backbones.{recipe.backbone}").load(recipe)
    return network.eval().requires_grad_(False)
