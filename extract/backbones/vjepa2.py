"""The encoder of V-JEPA 2 (Assran et al., 2025). Each pair of frames in a clip gives one row."""

from typing import Any

from torch import Tensor, nn

from agt.extract.backbones.pooling import change_weights
from agt.extract.backbones.pretrained import pretrained
from agt.pipeline.features.recipe import FeatureRecipe

LAYERS = 16  # of 24. Later ones told actions apart no better
# Training damps a channel that varies far less than the others, as these would beside DINOv2's.
GAIN = 3


class VJepa2(nn.Module):
    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, clips: Tensor) -> Tensor:
        """(batch, 3, frames, size, size) to each pair's weighted mean, (batch, width, pairs)."""
        frames = clips.transpose(1, 2)
        pairs = frames.reshape(-1, 2, *frames.shape[2:]).transpose(1, 2)
        weights = change_weights(pairs, self.encoder.config.patch_size)
        tokens = self.encoder(frames).last_hidden_state
        means = weights @ tokens.reshape(len(pairs), -1, tokens.shape[2])
        return GAIN * means.reshape(len(clips), -1, tokens.shape[2]).transpose(1, 2)


def load(recipe: FeatureRecipe) -> nn.Module:
    # It works out each token's place from `crop_size`, and not from its input.
    encoder = pretrained(recipe, crop_size=recipe.size).encoder
    del encoder.layer[LAYERS:]
    return VJepa2(encoder)
