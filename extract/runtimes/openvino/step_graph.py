"""The OpenVINO graph of one step along a video: from HOP new frames to one row.

Inputs are `frames` and `kept:SLOT:AGE`, the output `keep:SLOT` of AGE steps before.
"""

from functools import cache, reduce
from typing import Any

import numpy as np
import openvino as ov
from openvino import opset13 as op

from agt.extract.runtimes.layers import Layer
from agt.extract.runtimes.unroll import Unrolled, Value
from agt.pipeline.features.backbones import HOP

Node = Any
TO_CHANNELS_FIRST, TO_CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]


class StepGraph:
    def __init__(self, unrolled: Unrolled) -> None:
        self.unrolled = unrolled
        self.node = cache(self._node)
        self.weights = cache(self.kernel)
        self.bias = cache(lambda layer: op.constant(layer.bias[None, :, None, None]))
        self.slots: dict[Value, int] = {}
        self.parameters: list[Node] = []

    def model(self, channels: int, size: int) -> ov.Model:
        frames = op.parameter([HOP, size, size, channels], np.float32, name="frames")
        self.frames = op.split(frames, 0, HOP).outputs()
        self.parameters.append(frames)
        means = [op.reduce_mean(self.node(value), [2, 3]) for value in self.unrolled.outputs]
        row = op.reduce_mean(op.concat(means, 0), [0])
        # Channels last is the layout that the kernels use, so these transposes cost nothing.
        kept = [op.transpose(self.node(value), TO_CHANNELS_LAST) for value in self.slots]
        model = ov.Model([row, *kept], self.parameters)
        for slot, output in enumerate(model.outputs, -1):
            output.set_names({f"keep:{slot}" if slot >= 0 else "row"})
        for parameter in self.parameters:
            parameter.output(0).set_names({parameter.friendly_name})
        return model

    def _node(self, value: Value) -> Node:
        age = self.unrolled.age(value)
        return self._kept(value.later(age * HOP), age) if age else self.computed(value)

    def computed(self, value: Value) -> Node:
        kind, layer = value.pattern.kind, value.pattern.layer
        if kind == "input":
            frame = self.frames[value.time - (self.unrolled.frames.stop - HOP)]
            return op.transpose(frame, TO_CHANNELS_FIRST)
        inputs = [self.node(source) for source in value.inputs]
        begin, end = zip(*layer.pads[1:], strict=True)
        if kind == "taps":
            joined = op.concat(inputs, 1) if len(inputs) > 1 else inputs[0]
            operands = self.real(joined, layer.inputs[0]), self.weights(layer, value.pattern.taps)
            return op.convolution(*operands, layer.stride[1:], begin, end, [1, 1])
        if kind == "conv":
            return reduce(op.add, inputs[:-1], op.add(inputs[-1], self.bias(layer)))
        if kind == "pool":
            latest = reduce(op.maximum, inputs)
            if layer.kernel[1:] == (1, 1):
                return latest
            return ov.opset1.max_pool(latest, layer.stride[1:], begin, end, layer.kernel[1:])
        if kind == "cat":
            return op.concat(inputs, 1)
        if kind == "add":
            return op.add(*map(self.real, inputs, layer.inputs, strict=True))
        return op.relu(*inputs)

    def real(self, node: Node, layer: Layer) -> Node:
        """A layer's stored output as real numbers, which in float32 it already is."""
        return node

    def kernel(self, layer: Layer, taps: tuple[int, ...]) -> Node:
        return op.constant(layer.taps(taps))

    def _kept(self, origin: Value, age: int) -> Node:
        made = self.node(origin)
        slot = self.slots.setdefault(origin, len(self.slots))
        shape = [made.shape[axis] for axis in TO_CHANNELS_LAST]
        self.parameters.append(
            op.parameter(shape, made.get_element_type(), name=f"kept:{slot}:{age}")
        )
        return op.transpose(self.parameters[-1], TO_CHANNELS_FIRST)
