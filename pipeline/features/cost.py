"""An estimate of what extraction will cost."""

from collections.abc import Sequence

from agt.pipeline.features.backbones import HOP
from agt.pipeline.features.recipe import feature_recipes
from agt.pipeline.settings.features import Features

FLOW_SECONDS = {"dis": 0.03, "tvl1": 0.7}  # for a row at size 224


def extraction_cost(videos: Sequence[tuple[float, float]], features: Features) -> str:
    """`videos` gives each one's duration and frame rate."""
    step = features.frame_step
    rows = sum(seconds * (fps / step if step else features.fps) for seconds, fps in videos) / HOP
    recipes = feature_recipes(features)
    size = rows * sum(recipe.entry.width for recipe in recipes) * 4
    disk = f"{size / 1e9:.2f} GB of disk"
    if features.precision == "bfloat16":  # which runs only on a GPU
        return f"Extraction will take {disk}."
    each = sum(recipe.entry.seconds for recipe in recipes)
    each *= (0.5 if features.precision == "int8" else 1) * (0.6 if features.continuous else 1)
    each += FLOW_SECONDS[features.flow] * ("flow" in features.streams)
    hours = rows * each * (features.size / 224) ** 2 / 3600
    return (
        f"Extraction will take about {hours:.2f} core-hours on a CPU, if none of it is done yet, "
        f"and {disk}."
    )
