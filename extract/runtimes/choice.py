"""Choosing the runtime for a recipe on this machine."""

from agt.extract.extractor import Network
from agt.extract.runtimes.openvino.network import CpuNetwork
from agt.pipeline.errors import UserError
from agt.pipeline.features.recipe import FeatureRecipe
from agt.pipeline.machine import claim_gpus, gpu_count, usable_gpus


def network_for(recipe: FeatureRecipe, cores: int, device: str) -> Network:
    gpu = recipe.precision != "int8" and (device == "cuda" or (device == "auto" and gpu_count()))
    if gpu or not recipe.entry.i3d:
        import torch  # only here, for it takes a second and half a gigabyte

        from agt.extract.runtimes.torch_network import TorchNetwork

        for card in claim_gpus(device, usable_gpus(torch.cuda)):
            return TorchNetwork(recipe, torch.device("cuda", card))
    if recipe.precision == "bfloat16":
        raise UserError("features.precision: bfloat16 needs a GPU. Use float32 or int8 on a CPU.")
    return (
        CpuNetwork(recipe, cores) if recipe.entry.i3d else TorchNetwork(recipe, torch.device("cpu"))
    )
