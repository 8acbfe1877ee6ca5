"""pytorchvideo's I3D, a 3-D ResNet-50, without its classifier."""

from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn

from agt.extract.backbones.weights import fill, hub_file, kinetics_file, read_weights
from agt.pipeline.features.recipe import FeatureRecipe

KINETICS = "https://dl.fbaipublicfiles.com/pytorchvideo/model_zoo/kinetics/I3D_8x8_R50.pyth"
IMAGENET = "timm/resnet50.tv_in1k"
IMAGENET_DIGEST = "2c049d450d3d9727"


def load(recipe: FeatureRecipe) -> nn.Module:
    network = pytorchvideo_i3d()
    del network.blocks[-1]  # the classifier
    if recipe.weights == "imagenet":
        path = hub_file(IMAGENET, "model.safetensors", IMAGENET_DIGEST)
        return fill(network, inflate(read_weights(path), network.state_dict()), path, recipe)
    path = kinetics_file(recipe, KINETICS)
    return fill(network, read_weights(path), path, recipe)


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
        if not target.ndim:  # a batch norm's counter
            continue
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
