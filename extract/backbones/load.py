"""The frozen networks, with the weights that a recipe names. Never with any others."""

from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn

from agt.extract.backbones.inception_i3d import inception_i3d
from agt.extract.backbones.weights import read_weights, weights_file
from agt.pipeline.errors import UserError, listing
from agt.pipeline.features.recipe import FeatureRecipe


def load_backbone(recipe: FeatureRecipe) -> nn.Module:
    """The plain module, from (batch, channels, frames, size, size) to its last feature maps."""
    path = weights_file(recipe)
    network = empty_backbone(recipe)
    wanted = {name: value for name, value in network.state_dict().items() if value.ndim}
    given = read_weights(path)
    if recipe.weights == "imagenet":
        given = inflate(given, wanted)
    unfit = [
        name
        for name, value in wanted.items()
        if getattr(given.get(name), "shape", None) != value.shape
    ]
    if unfit:
        raise UserError(
            f"{path} does not fit the {recipe.stream} stream of {recipe.backbone}: missing or of "
            f"another shape are {listing(unfit, 3)}. Check features.backbone, and which file "
            "features.weights gives to each stream."
        )
    network.load_state_dict({name: given[name] for name in wanted}, strict=False)
    return network.eval().requires_grad_(False)


def empty_backbone(recipe: FeatureRecipe) -> nn.Module:
    if recipe.backbone == "inception_i3d":
        return inception_i3d(channels=3 if recipe.stream == "rgb" else 2)
    network = pytorchvideo_i3d()
    del network.blocks[-1]  # the classifier
    return network


def pytorchvideo_i3d() -> Any:
    """pytorchvideo's `i3d_r50`, untrained."""
    # pytorchvideo imports fvcore, which compiles two losses with torch.jit.script as it loads.
    # torch 2.16 has no such function, and agt uses neither loss, so they are left uncompiled.
    with patch.object(torch.jit, "script", lambda function: function, create=True):
        from pytorchvideo.models.hub import i3d_r50
    return i3d_r50()


def inflate(resnet: dict[str, Tensor], wanted: dict[str, Tensor]) -> dict[str, Tensor]:
    """A 2-D ResNet-50 as i3d_r50: each kernel is spread evenly over time."""
    inflated = {}
    for name, target in wanted.items():
        value = resnet[_resnet_name(name)]
        if target.ndim == 5:
            value = value.unsqueeze(2).expand_as(target) / target.shape[2]
        inflated[name] = value
    return inflated


def _resnet_name(name: str) -> str:
    _, block, *inner, kind = name.split(".")
    if block == "0":
        return f"{'conv1' if inner == ['conv'] else 'bn1'}.{kind}"
    stage = {"1": 1, "3": 2, "4": 3, "5": 4}[block]  # block 2 is the temporal pooling
    parts = {"branch1_conv": "downsample.0", "branch1_norm": "downsample.1"}
    for number, letter in enumerate("abc", 1):
        parts |= {f"conv_{letter}": f"conv{number}", f"norm_{letter}": f"bn{number}"}
    return f"layer{stage}.{inner[1]}.{parts[inner[-1]]}.{kind}"
