"""An estimate of what extraction will cost on this machine."""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from agt.pipeline.features.backbones import HOP
from agt.pipeline.features.modes import MODES
from agt.pipeline.features.recipe import FeatureRecipe, feature_recipes
from agt.pipeline.features.speed import frame_seconds, layer_seconds
from agt.pipeline.media.containers import VideoFile
from agt.pipeline.settings.features import Features

# All of these are for the core of docs/performance.md, as the table of backbones' times are.
LAYER_SECONDS = 0.0036  # what `layer_seconds` gives there, in float32
# For a row at size 224, and the power of the size that it grows by: DIS works on a reduced picture.
FLOW_SECONDS, FLOW_GROWTH = {"dis": 0.012, "tvl1": 0.7}, {"dis": 1, "tvl1": 2}
PRODUCTS = 0.8  # the share of a network's time that narrower arithmetic shortens
CONTINUOUS, INFLATED = 0.6, 0.57  # what is left of an I3D's time. Inflated kernels repeat
EXACT_SCALING = 2  # extraction's scaler, which rounds exactly, against the quickest
TIMED_VIDEOS = 4

Videos = Sequence[tuple[VideoFile, float, float]]  # each one's file, duration and frame rate


def extraction_cost(videos: Videos, features: Features) -> str:
    """For these settings, and for each mode in their place."""
    layers = cache(layer_seconds)
    sample = videos[:: math.ceil(len(videos) / TIMED_VIDEOS) or 1]
    timed = [found for file, *_ in sample if (found := frame_seconds(file))]
    decoding, scaling = np.mean(timed or [(0, 0)], 0)
    frames = sum(seconds * fps for _, seconds, fps in videos)

    def hours(features: Features) -> float:
        recipes = feature_recipes(features)
        each = sum(row_seconds(recipe, layers) for recipe in recipes)
        each += HOP * len({recipe.size for recipe in recipes}) * scaling * EXACT_SCALING
        return (_rows(videos, features) * each + frames * decoding) / 3600

    size = _rows(videos, features) * sum(one.entry.width for one in feature_recipes(features)) * 4
    rate = features.model_dump(include={"fps", "frame_step"})
    others = (Features.model_validate(rate | {"mode": mode}) for mode in MODES)
    modes = [f"{one.mode} {_figure(hours(one))}" for one in others]
    return (
        f"Extraction will take about {_figure(hours(features))} core-hours on this CPU, if none "
        f"of it is done yet, and {_figure(size / 1e9)} GB of disk.\n"
        f"Core-hours for each features.mode, at its defaults: {', '.join(modes)}."
    )


def row_seconds(recipe: FeatureRecipe, layers: Callable[[str], float]) -> float:
    """The CPU time of a row's network and flow, where `layers` times each precision."""
    entry, plain = recipe.entry, layers("float32")
    narrow = layers("bfloat16" if recipe.precision == "auto" else recipe.precision)
    network = entry.seconds * (recipe.size / entry.size) ** 2
    network *= CONTINUOUS**recipe.continuous * INFLATED ** (recipe.weights == "imagenet")
    method = recipe.flow
    flow = FLOW_SECONDS[method] * (recipe.size / 224) ** FLOW_GROWTH[method] if method else 0
    return (network * (PRODUCTS * narrow + (1 - PRODUCTS) * plain) + flow * plain) / LAYER_SECONDS


def _rows(videos: Videos, features: Features) -> float:
    step = features.frame_step
    return sum(length * (fps / step if step else features.fps) for _, length, fps in videos) / HOP


def _figure(amount: float) -> str:
    """Two digits, which is all that an estimate has."""
    return np.format_float_positional(amount, 2, fractional=False, trim="-")
