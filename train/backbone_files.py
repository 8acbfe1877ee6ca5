"""Backbone weights that the user gave by path, which travel inside model.pt."""

from pathlib import Path

import torch

from agt.pipeline.features.recipe import FeatureRecipe, feature_recipes
from agt.pipeline.settings.features import Features
from agt.train.checkpoint import Checkpoint


def packed(checkpoint: Checkpoint, features: Features) -> dict[str, torch.Tensor]:
    """The files as bytes, by the recipe's `weights` and the file's ending."""
    if all(recipe["stream"] == "imported" for recipe in checkpoint.feature_recipes):
        return {}
    paths = {
        one.weights: Path(one.weights_path) for one in feature_recipes(features) if one.weights_path
    }
    return {
        weights + path.suffix: torch.frombuffer(bytearray(path.read_bytes()), dtype=torch.uint8)
        for weights, path in paths.items()
    }


def unpacked(values: dict, checkpoint: Checkpoint, folder: Path) -> FeatureRecipe:
    """One of the checkpoint's recipes, with any weights that travel in it written to the folder."""
    path = None
    for name, content in checkpoint.backbone_files.items():
        if Path(name).stem == values["weights"]:
            path = folder / Path(name).name
            path.write_bytes(content.numpy().tobytes())
    return FeatureRecipe(**values, weights_path=str(path) if path else None)
