"""The step graph in 8-bit integers. Whatever a convolution reads is stored as bytes."""

import numpy as np
from openvino import opset13 as op

from agt.extract.runtimes.layers import Layer
from agt.extract.runtimes.openvino.cpu import WEIGHT_LEVELS
from agt.extract.runtimes.openvino.step_graph import Node, StepGraph
from agt.extract.runtimes.unroll import Unrolled, Value

HEADROOM = 1.2  # over the largest value that calibration saw


class Int8Graph(StepGraph):
    def __init__(self, unrolled: Unrolled, peaks: dict[str, float], extremes: np.ndarray) -> None:
        """`extremes` (n, channels) spans the input, so that a picture keeps its own 256 levels."""
        super().__init__(unrolled)
        self.gains = (np.ptp(extremes, axis=0) / 255)[None, :, None, None]
        self.zeros = np.rint(-extremes.min(0)[None, :, None, None] / self.gains)
        self.steps: dict[Layer, float] = {}  # what 1 stands for, in each layer stored as bytes
        for layer in {value.pattern.layer for value in unrolled.needed}:
            if layer.kind == "conv" and layer.inputs[0].kind != "input":
                group = _passing(layer.inputs[0])
                peak = max(peaks[one.name] for one in group if one.kind == "relu")
                self.steps |= dict.fromkeys(group, HEADROOM * peak / 255)

    def computed(self, value: Value) -> Node:
        node, layer = super().computed(value), value.pattern.layer
        if layer.kind == "input":
            ends = [-self.zeros * self.gains, (255 - self.zeros) * self.gains]
        elif layer.kind == "relu" and layer in self.steps:
            ends = [np.float32(0), np.float32(255 * self.steps[layer])]
        else:
            return node
        return op.convert(
            op.fake_quantize(node, *ends, np.float32(0), np.float32(255), 256), np.uint8
        )

    def real(self, node: Node, layer: Layer) -> Node:
        """OpenVINO folds this into the operation that reads it. The input's gain is in `kernel`."""
        if layer.kind == "input":
            zeros = np.tile(self.zeros, (1, node.shape[1] // self.zeros.size, 1, 1))
            centred = op.subtract(
                op.convert(node, np.float32), op.convert(zeros.astype(np.uint8), np.float32)
            )
            return op.multiply(centred, self.gains.max())
        if layer not in self.steps:
            return node
        return op.multiply(op.convert(node, np.float32), np.float32(self.steps[layer]))

    def kernel(self, layer: Layer, taps: tuple[int, ...]) -> Node:
        weight = layer.taps(taps)
        if layer.inputs[0].kind == "input":
            weight = weight * np.tile(self.gains / self.gains.max(), (1, len(taps), 1, 1))
        step = np.maximum(np.abs(weight).max((1, 2, 3), keepdims=True), 1e-12) / WEIGHT_LEVELS
        whole = op.constant(_rounded(weight / step).astype(np.int8))
        return op.multiply(op.convert(whole, np.float32), step)


def _passing(layer: Layer) -> list[Layer]:
    """The layer and those whose values reach it unchanged, which must share one scale."""
    behind = layer.inputs if layer.kind in ("pool", "cat") else ()
    return [layer, *(one for source in behind for one in _passing(source))]


def _rounded(weight: np.ndarray) -> np.ndarray:
    """Round so that the errors cancel, in each spatial kernel and then in each filter.

    Inputs are positive and vary slowly, so errors that share a sign would add up to a bias.
    """
    whole = np.rint(weight)
    spatial = weight[0, 0].size
    for size in (spatial, weight[0].size) if spatial > 1 else (weight[0].size,):
        error = (weight - whole).reshape(-1, size)
        excess = np.rint(error.sum(1, keepdims=True))
        rank = (-error * np.sign(excess)).argsort(1, kind="stable").argsort(1, kind="stable")
        whole += (np.sign(excess) * (rank < np.abs(excess))).reshape(weight.shape)
    return whole.clip(-WEIGHT_LEVELS, WEIGHT_LEVELS)
