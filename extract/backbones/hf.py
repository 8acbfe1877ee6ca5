"""Any image or video model of the transformers library, with its own input scaling."""

import inspect
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from agt.extract.backbones.pretrained import model_folder, pretrained
from agt.pipeline.errors import UserError
from agt.pipeline.features.hub import first_line
from agt.pipeline.features.recipe import FeatureRecipe

CLASS_TOKENS = ("cls_token", "class_embedding")


class Pooled(nn.Module):
    """The mean of the last layer's tokens. An image model's class token goes before it."""

    gains: Tensor
    offsets: Tensor

    def __init__(self, model: Any, recipe: FeatureRecipe) -> None:
        super().__init__()
        self.model = getattr(model, "vision_model", model)
        self.video = recipe.entry.frames is None
        names = [name for name, _ in self.model.named_parameters()]
        self.class_token = not self.video and any(name.endswith(CLASS_TOKENS) for name in names)
        taken = inspect.signature(self.model.forward).parameters
        wanted = {
            "skip_predictor": True,
            "interpolate_pos_encoding": recipe.size != recipe.entry.size,
        }
        self.options = {name: value for name, value in wanted.items() if name in taken}
        black, *primaries = _processed_colours(recipe)
        self.register_buffer("gains", torch.stack(primaries, 1) - black[:, None])
        self.register_buffer("offsets", black)

    def forward(self, clips: Tensor) -> Tensor:
        """(batch, 3, frames, size, size), from 0 to 1, to (batch, width)."""
        pixels = self.offsets[:, None, None] + sum(
            self.gains[:, channel, None, None] * clips[:, channel, :, None] for channel in range(3)
        )
        tokens = self.model(pixels if self.video else pixels[:, 0], **self.options)[0]
        if tokens.ndim == 4:  # a convolutional network's maps
            return tokens.mean((2, 3))
        if self.class_token:
            return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)
        return tokens.mean(1)


def load(recipe: FeatureRecipe) -> nn.Module:
    model = pretrained(recipe)
    if model.config.model_type == "vjepa2":  # it places its tokens by this, not by its input
        model = pretrained(recipe, crop_size=recipe.size)
    frames = len(recipe.entry.seen)
    try:
        network = Pooled(model, recipe).eval()
        with torch.no_grad():
            network(torch.zeros(1, 3, frames, recipe.size, recipe.size))
    except Exception as error:  # each model has its own errors
        hint = f" Its own size is {recipe.entry.size}." * (recipe.size != recipe.entry.size)
        raise UserError(
            f"{recipe.weights_path or recipe.weights} does not turn {frames} frame(s) of size "
            f"{recipe.size} into features ({first_line(error)}).{hint}"
        ) from None
    return network


def _processed_colours(recipe: FeatureRecipe) -> list[Tensor]:
    """What the model's processor makes of black, red, green and blue: three values for each.

    Processors rescale, shift and reorder channels in ways of their own, and these four fix any.
    """
    from transformers import AutoImageProcessor, AutoVideoProcessor

    folder, size = model_folder(recipe), recipe.entry.size
    video = (folder / "video_preprocessor_config.json").exists()
    kind: Any = AutoVideoProcessor if video else AutoImageProcessor
    processor = kind.from_pretrained(folder, trust_remote_code=False)
    colours = []
    for colour in 255 * np.eye(4, 3, -1, np.uint8):
        frames = [np.tile(colour, (size, size, 1))] * len(recipe.entry.seen)
        made = processor(frames, return_tensors="pt")[processor.model_input_names[0]]
        first = made.reshape(-1, *made.shape[-3:])[0]
        colours.append(first[:, first.shape[1] // 2, first.shape[2] // 2].float())
    return colours
