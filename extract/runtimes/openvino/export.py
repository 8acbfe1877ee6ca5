"""From a backbone's torch module to its OpenVINO graph, by way of torch.export."""

import numpy as np
import openvino as ov
import torch
from torch import Tensor, nn

from agt.extract.backbones.inputs import network_input
from agt.extract.backbones.load import load_backbone, pooled_rows
from agt.extract.runtimes.drawn import drawn_pictures
from agt.extract.runtimes.openvino.int8_linear import quantise
from agt.extract.runtimes.openvino.preparation import NotConvertible
from agt.pipeline.features.recipe import FeatureRecipe

BATCH = 4  # clips, where one is so little work that reading the weights would show
LIGHT_SECONDS = 0.2


class _Rows(nn.Module):
    def __init__(self, recipe: FeatureRecipe) -> None:
        super().__init__()
        self.network, self.rows = load_backbone(recipe), recipe.entry.rows

    def forward(self, clips: Tensor) -> Tensor:
        """(batch, frames, size, size, channels) to (batch * rows, width)."""
        return pooled_rows(self.network(clips.permute(0, 4, 1, 2, 3)), self.rows)


def clip_model(recipe: FeatureRecipe) -> ov.Model:
    torch.set_num_threads(1)
    entry, module = recipe.entry, _Rows(recipe).eval()
    batch = BATCH if entry.seconds < LIGHT_SECONDS else 1
    frames = entry.rows * len(entry.seen)
    pictures = drawn_pictures(batch * frames, recipe.size)
    if flow := recipe.flow_input:
        pictures = pictures[..., : 2 + flow.change] / np.float32(128) - 1
    given = network_input(list(pictures), recipe)
    given = given.reshape(batch, frames, *given.shape[1:])
    try:
        model = ov.convert_model(torch.export.export(module, (torch.from_numpy(given),)))
        model.reshape(list(given.shape))
    except Exception as error:  # either library may meet an operation that it does not know
        raise NotConvertible.of(error) from None
    if recipe.precision == "int8":
        quantise(model, given)
    return model
