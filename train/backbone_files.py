"""Backbone weights that the user gave by path, which travel inside model.pt."""

from pathlib import Path

import torch

from agt.pipeline.digests import digest
from agt.pipeline.features.hub import model_files
from agt.pipeline.features.recipe import FeatureRecipe, feature_recipes
from agt.pipeline.settings.features import Features
from agt.train.checkpoint import Checkpoint


def packed(checkpoint: Checkpoint, features: Features) -> dict[str, torch.Tensor]:
    """The files as bytes, by the recipe's `weights` and the file's ending, or name in a folder."""
    if all(recipe["stream"] == "imported" for recipe in checkpoint.feature_recipes):
        return {}
    files: dict[str, Path] = {}
    for recipe in feature_recipes(features):
        if recipe.weights_path and (path := Path(recipe.weights_path)).is_dir():
            files |= {f"{recipe.weights}/{file.name}": file for file in model_files(path)}
        elif recipe.weights_path:
            files[recipe.weights + path.suffix] = path
    return {
        name: torch.frombuffer(bytearray(file.read_bytes()), dtype=torch.uint8)
        for name, file in files.items()
    }


def unpacked(values: dict, checkpoint: Checkpoint, folder: Path) -> FeatureRecipe:
    """One of the checkpoint's recipes, with any weights that travel in it written to the folder."""
    path = None
    for name, content in checkpoint.backbone_files.items():
        if Path(name).stem == values["weights"]:
            path = folder / Path(name).name
            path.write_bytes(content.numpy().tobytes())
        elif Path(name).parent.name == values["weights"]:
            path = folder / digest(values["weights"])
            path.mkdir(exist_ok=True)
            (path / Path(name).name).write_bytes(content.numpy().tobytes())
    return FeatureRecipe(**values, weights_path=str(path) if path else None)
