"""The recipes, by the name that the settings and checkpoints use."""

import math
from typing import Any

import pandas as pd

from agt.pipeline.settings.schema import Settings
from agt.train.config import TrainConfig
from agt.train.data.features import VideoFeatures
from agt.train.recipes.base import Recipe
from agt.train.recipes.default import DefaultRecipe
from agt.train.recipes.paper import PaperRecipe

RECIPES: dict[str, type[Recipe]] = {"default": DefaultRecipe, "paper": PaperRecipe}


def recipe_of(config: TrainConfig) -> Recipe:
    return RECIPES[config.recipe](config)


def derive(settings: Settings, videos: list[VideoFeatures], labels: pd.DataFrame) -> TrainConfig:
    """Each value from the settings, else the recipe, else the training labels."""
    labels = labels[~labels["ignore"]]
    given: dict[str, Any] = settings.recipe_values()
    given |= {"recipe": settings.recipe, "labels": sorted(set(labels["label"]))}
    given["inputs"], recipe = videos[0].width, RECIPES[settings.recipe]
    config = recipe.derive(given, videos, labels)
    if settings.train.epochs and not settings.train.steps:
        steps = math.ceil(settings.train.epochs * config.epoch_steps)
        return recipe.derive(given | {"steps": steps}, videos, labels)
    return config
