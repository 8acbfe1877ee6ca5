"""The settings that have a bearing on a run, which are all that MLflow and the report list."""

from typing import Any

from agt.pipeline.dataset.load import Dataset
from agt.pipeline.features.recipe import feature_recipes
from agt.pipeline.settings.config import flattened
from agt.pipeline.settings.schema import Settings


def run_params(settings: Settings, dataset: Dataset, folded: bool) -> dict[str, Any]:
    features, extracted = settings.features, not dataset.imported or settings.imported.with_video
    recipes = feature_recipes(features) if extracted else []
    no_i3d = not any(recipe.entry.i3d for recipe in recipes)
    unused = {
        "compute.": True,
        "features.": not extracted,
        "features.weights": no_i3d,
        "features.continuous": no_i3d,
        "features.flow": not any(recipe.flow for recipe in recipes),
        "features.fps": features.frame_step,
        "imported.": not dataset.imported,
        "split.test": folded or not dataset.made_split,
        "split.validation": not dataset.made_split,
        "split.folds": not folded,
    }
    sizes = dict.fromkeys(str(recipe.size) for recipe in recipes)
    starts = tuple(start for start, idle in unused.items() if idle)
    values = (flattened(settings.plain()) | {"features.size": ", ".join(sizes)}).items()
    return {key: one for key, one in values if one not in (None, []) and not key.startswith(starts)}


def values_used(config: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """Training's sizes, given or derived, each under its setting's key, or else under `derived`."""
    rest = config | {"labels": len(config["labels"])}
    used = {key: rest.pop(key.rpartition(".")[2], one) for key, one in flattened(settings).items()}
    return {key: one for key, one in used.items() if one is not None} | flattened({"derived": rest})
