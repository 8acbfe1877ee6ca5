"""Scaling frames to what each set of weights was trained on."""

import numpy as np

from agt.extract.video.flow import flow_input
from agt.pipeline.features.recipe import FeatureRecipe


def network_input(frames: list[np.ndarray], recipe: FeatureRecipe) -> np.ndarray:
    """Pictures or flow fields as float32 (frames, size, size, channels)."""
    stacked = np.stack(frames)
    if recipe.flow_input:
        return flow_input(stacked, recipe.flow_input)
    # Whole lines at a time: NumPy is ten times slower along an axis of three.
    gain, offset = (np.tile(values, recipe.size) for values in rgb_scaling(recipe))
    lines = stacked.reshape(-1, recipe.size * 3) * gain
    lines += offset
    return lines.reshape(stacked.shape)


def rgb_scaling(recipe: FeatureRecipe) -> tuple[np.ndarray, np.ndarray]:
    """The gain and offset, for each channel, that take 0 to 255 to the network's input."""
    known = recipe.entry.weights
    mean, std = known.get(recipe.weights) or next(iter(known.values()))
    spread = np.array(std, np.float32)
    return 1 / (255 * spread), -np.array(mean, np.float32) / spread
