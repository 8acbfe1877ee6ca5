"""DINOv2-small (Oquab et al., 2023) on the middle frame of a row, pooled where the row moves."""

from typing import Any

import torch
from torch import Tensor, nn

from agt.extract.backbones.pooling import change_weights
from agt.extract.backbones.pretrained import pretrained
from agt.pipeline.features.recipe import FeatureRecipe

EARLY, LAYERS = 6, 9  # of 12. The last three cost a third more, and told actions apart no better


class Dinov2(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, clips: Tensor) -> Tensor:
        """(batch, 3, frames, size, size) to two layers' weighted means, and the last's mean."""
        made = self.model(clips[:, :, clips.shape[2] // 2], output_hidden_states=True)
        early = self.model.layernorm(made.hidden_states[EARLY])[:, 1:]
        last = made.last_hidden_state[:, 1:]
        weights = change_weights(clips, self.model.config.patch_size)
        return torch.cat([(weights @ early)[:, 0], (weights @ last)[:, 0], last.mean(1)], 1)


def load(recipe: FeatureRecipe) -> nn.Module:
    return Dinov2(pretrained(recipe, num_hidden_layers=LAYERS))
