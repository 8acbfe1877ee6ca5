"""A backbone as a flat list of layers in NumPy, with batch norms folded into convolutions."""

import operator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import fx, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from agt.extract.backbones.inception_i3d import SamePadded, same_padding
from agt.pipeline.features.backbones import CHUNK


@dataclass(frozen=True, eq=False)
class Layer:
    """One operation. Triples are (time, height, width)."""

    name: str
    kind: str  # input, conv, pool, relu, add or cat
    inputs: tuple[Layer, ...] = ()
    kernel: tuple[int, ...] = (1, 1, 1)
    stride: tuple[int, ...] = (1, 1, 1)
    pads: tuple[tuple[int, int], ...] = ((0, 0),) * 3
    weight: Any = None  # a convolution's, as NumPy arrays
    bias: Any = None
    shape: tuple[int, ...] = ()  # of the output, for one chunk

    @property
    def spacing(self) -> int:
        """Frames from one output to the next."""
        return CHUNK // self.shape[0]

    @cached_property
    def alike(self) -> list[int]:
        """For each step in time, the first with the same kernel. Inflated ones are all alike."""
        steps = list(np.moveaxis(self.weight, 2, 0))
        return [[np.array_equal(one, other) for other in steps].index(True) for one in steps]

    def taps(self, steps: tuple[int, ...]) -> np.ndarray:
        """A 2-D kernel for the frames at those steps in time, joined along their channels."""
        return np.concatenate([self.weight[:, :, step] for step in steps], axis=1)


class _Tracer(fx.Tracer):
    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        return isinstance(module, SamePadded) or super().is_leaf_module(module, name)


def fold_norms(network: nn.Module) -> fx.GraphModule:
    """The same function, with each batch norm made part of the convolution before it."""
    traced = fx.GraphModule(network, _Tracer().trace(network))
    modules = dict(traced.named_modules())
    for node in list(traced.graph.nodes):
        if node.op == "call_module" and isinstance(modules[node.target], nn.BatchNorm3d):
            conv = node.args[0]
            traced.set_submodule(
                conv.target, fuse_conv_bn_eval(modules[conv.target], modules[node.target])
            )
            node.replace_all_uses_with(conv)
            traced.graph.erase_node(node)
    traced.delete_all_unused_submodules()
    traced.recompile()
    return traced


def last_layer(network: fx.GraphModule, size: int) -> Layer:
    """The network's output, from which every other layer is reached through `inputs`."""
    layers: dict[fx.Node, Layer] = {}
    for node in network.graph.nodes:
        inputs = tuple(layers[source] for source in node.all_input_nodes)
        module = network.get_submodule(node.target) if node.op == "call_module" else None
        if node.op == "placeholder":
            layer = Layer("input", "input", shape=(CHUNK, size, size))
        elif node.op == "output":
            layer = inputs[0]
        elif isinstance(module, nn.Conv3d | nn.MaxPool3d):
            layer = _windowed(node.name, module, inputs[0])
        else:
            kinds = {operator.add: "add", torch.cat: "cat", nn.ReLU: "relu"}
            kind = kinds[node.target if module is None else type(module)]
            layer = Layer(node.name, kind, inputs, shape=inputs[0].shape)
        layers[node] = layer
    return layer


def _windowed(name: str, module: nn.Conv3d | nn.MaxPool3d, source: Layer) -> Layer:
    kernel, stride, padding = (
        tuple(np.broadcast_to(value, 3).tolist())
        for value in (module.kernel_size, module.stride, module.padding)
    )
    if isinstance(module, SamePadded):
        pads = tuple(map(same_padding, source.shape, kernel, stride, strict=True))
    else:
        pads = tuple((pad, pad) for pad in padding)
    shape = tuple(
        (length + sum(pad) - k) // s + 1
        for length, pad, k, s in zip(source.shape, pads, kernel, stride, strict=True)
    )
    if isinstance(module, nn.MaxPool3d):
        return Layer(name, "pool", (source,), kernel, stride, pads, shape=shape)
    weight, bias = (parameter.detach().numpy() for parameter in module.parameters())
    return Layer(name, "conv", (source,), kernel, stride, pads, weight, bias, shape)
