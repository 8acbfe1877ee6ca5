"""Choosing the runtime and the arithmetic for a recipe on this machine."""

import logging
import platform
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agt.extract.extractor import Network
from agt.extract.runtimes.audit import Audited
from agt.extract.runtimes.openvino.clip_network import ClipNetwork
from agt.extract.runtimes.openvino.cpu import has_bfloat16, predates_avx2
from agt.extract.runtimes.openvino.network import CpuNetwork
from agt.extract.runtimes.openvino.preparation import NotConvertible
from agt.pipeline.errors import UserError
from agt.pipeline.features.recipe import FeatureRecipe
from agt.pipeline.machine import claim_gpus, gpu_count

log = logging.getLogger("agt")


def network_for(recipe: FeatureRecipe, cores: int, device: str) -> Network:
    """Its `recipe` says `auto` only if 16-bit arithmetic may really be used."""
    if gpu := _gpu(recipe, device):
        return gpu_network(recipe, gpu)
    if recipe.entry.i3d and recipe.precision == "int8" and predates_avx2():
        raise UserError(  # OpenVINO's older kernels give wrong values for this graph
            "An I3D in int8 needs a processor with AVX2, which this one lacks. Use "
            "`features.precision: auto` or `features.mode: fast`."
        )
    exact = replace(recipe, precision="float32") if recipe.precision == "auto" else recipe
    runtime: Callable[..., Network] = CpuNetwork if recipe.entry.i3d else ClipNetwork
    narrow = recipe.precision in ("auto", "bfloat16") and has_bfloat16()
    if recipe.precision == "bfloat16" and not narrow:
        log.info("This processor has no bfloat16, so %s runs in float32.", recipe.backbone)
    try:
        network = runtime(recipe if narrow else exact, cores, bfloat16=narrow)
    except NotConvertible as error:
        from agt.extract.runtimes.torch_network import TorchNetwork

        log.warning("%s runs through torch, in float32: OpenVINO gave %s", recipe.backbone, error)
        return TorchNetwork(exact, "cpu")
    if narrow and recipe.precision == "auto":
        return Audited(network, runtime(exact, cores))
    return network


def gpu_network(recipe: FeatureRecipe, device: Any) -> Network:
    """A GPU's float16 is as fast as its bfloat16, and eight times as exact. It stands for int8."""
    import torch

    from agt.extract.runtimes.torch_network import TorchNetwork

    network = TorchNetwork(recipe, device, bfloat16=recipe.precision == "bfloat16")
    if recipe.precision in ("auto", "int8"):
        return Audited(network.narrowed(torch.float16), network)
    return network


def _gpu(recipe: FeatureRecipe, device: str) -> str | None:
    entry = recipe.entry
    if device == "cpu" or not entry.learned or (entry.i3d and recipe.precision == "int8"):
        return None
    # Apple's GPU lacks some of I3D's 3-D operations in the older releases of torch.
    apple = (platform.system(), platform.machine()) == ("Darwin", "arm64") and not entry.i3d
    if device == "auto" and not (gpu_count() or apple):
        return None
    import torch  # only here, for it takes a second and half a gigabyte

    for card in claim_gpus(device, torch.cuda.device_count() * torch.cuda.is_available()):
        return f"cuda:{card}"
    return "mps" if apple and torch.backends.mps.is_available() else None
