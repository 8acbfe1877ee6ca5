"""From a feature recipe to its OpenVINO graph."""

import numpy as np
import openvino as ov

from agt.extract.backbones.inputs import network_input
from agt.extract.backbones.load import load_backbone
from agt.extract.runtimes.layers import fold_norms, last_layer
from agt.extract.runtimes.openvino.int8_graph import Int8Graph
from agt.extract.runtimes.openvino.step_graph import StepGraph
from agt.extract.runtimes.unroll import Unrolled
from agt.extract.video.flow import LIMIT
from agt.pipeline.features.recipe import FeatureRecipe


def step_model(recipe: FeatureRecipe) -> ov.Model:
    """The graph, with the range of frames that a row depends on as `first` and `stop`."""
    last = last_layer(fold_norms(load_backbone(recipe)), recipe.size)
    unrolled = Unrolled(last, recipe.continuous)
    shape = recipe.size, recipe.size, 2 if recipe.flow else 3
    ends = [
        np.full(shape, end, np.float32) for end in ((-LIMIT, 0, LIMIT) if recipe.flow else (0, 255))
    ]
    extremes = network_input(ends, recipe)[:, 0, 0]
    graph = StepGraph(unrolled)
    if recipe.calibration:
        graph = Int8Graph(unrolled, recipe.calibration, extremes)
    model = graph.model(extremes.shape[-1], recipe.size)
    model.set_rt_info(unrolled.frames.start, "first")
    model.set_rt_info(unrolled.frames.stop, "stop")
    return model
