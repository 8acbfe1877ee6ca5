"""A backbone as a flat list of layers in NumPy, with batch norms folded into convolutions."""

import operator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import fx, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from agt.extract.inception import SamePadded, same_padding
from agt.pipeline.feature_recipe import CHUNK


@dataclass(frozen=True, eq=False)
class Layer:
    """One operation. Triples are (time, height, width)."""

    name: str
    kind: str  # input, conv, pool, relu, add or cat
    inputs: tuple["Layer", ...] = ()
    kernel: tuple[int, ...] = (1, 1, 1)
    stride: tuple[int, ...] = (1, 1, 1)
    pads: tuple[tuple[int, int], ...] = ((0, 0),) * 3
    weight: np.ndarray | None = None
    bias: np.ndarray | None = None
    shape: tuple[int, ...] = ()  # of the output, for one chunk

    @property
    def spacing(self) -> int:
        """Frames from one output to the next."""
        return CHUNK // self.shape[0]


class _Tracer(fx.Tracer):
    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        return isinstance(module, SamePadded) or super().is_leaf_module(module, name)


def trace(network: nn.Module) -> fx.GraphModule:
    return fx.GraphModule(network, _Tracer().trace(network))


def last_layer(network: nn.Module, size: int) -> Layer:
    """The network's output, from which every other layer is reached through `inputs`."""
    layers: dict[fx.Node, Layer] = {}
    for node in trace(network).graph.nodes:
        inputs = tuple(layers[source] for source in node.all_input_nodes)
        module = network.get_submodule(node.target) if node.op == "call_module" else None
        if node.op == "placeholder":
            layer = Layer("input", "input", shape=(CHUNK, size, size))
        elif node.op == "output":
            layer = inputs[0]
        elif isinstance(module, nn.Conv3d | nn.MaxPool3d):
            layer = _windowed(node.name, module, inputs[0])
        elif isinstance(module, nn.BatchNorm3d):
            layer = _folded(inputs[0], module)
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
        pads = tuple(map(same_padding, source.shape, kernel, stride))
    else:
        pads = tuple((pad, pad) for pad in padding)
    shape = tuple(
        (length + sum(pad) - k) // s + 1
        for length, pad, k, s in zip(source.shape, pads, kernel, stride, strict=True)
    )
    weight = module.weight.numpy() if isinstance(module, nn.Conv3d) else None
    kind = "pool" if weight is None else "conv"
    return Layer(name, kind, (source,), kernel, stride, pads, weight, shape=shape)


def _folded(conv: Layer, norm: nn.BatchNorm3d) -> Layer:
    assert norm.running_mean is not None and norm.running_var is not None
    statistics = norm.running_mean, norm.running_var, norm.eps
    weight, bias = fuse_conv_bn_weights(
        torch.from_numpy(conv.weight), None, *statistics, norm.weight, norm.bias
    )
    return replace(conv, weight=weight.numpy(), bias=bias.numpy())
