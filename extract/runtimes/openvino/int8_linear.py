"""A transformer's linear layers in 8-bit integers.

Each token gets its own scale as it passes, so no range is calibrated and no video can exceed one.
"""

from collections import defaultdict
from typing import Any

import numpy as np
import openvino as ov
from openvino import opset13 as op

from agt.extract.runtimes.openvino.cpu import WEIGHT_LEVELS, compiled

Node = Any
FLOOR = 0.1  # of the usual channel, so that one which is quiet in those pictures is not blown up


def quantise(model: ov.Model, pictures: np.ndarray) -> None:
    """Rewrite the model in place. `pictures` is an input that shows which channels are large."""
    readers: dict[ov.Output, list[Node]] = defaultdict(list)
    for node in model.get_ordered_ops():
        if _is_linear(node):
            readers[node.input_value(0)].append(node)
    if not readers:
        return
    squares = [op.reduce_mean(op.multiply(x, x), list(range(len(x.shape) - 1))) for x in readers]
    measuring = compiled(ov.Model(squares, model.get_parameters()))
    for layers, square in zip(readers.values(), measuring([pictures]).values(), strict=True):
        _replace(layers, square)
    model.validate_nodes_and_infer_types()


def _is_linear(node: Node) -> bool:
    return (
        node.get_type_name() == "MatMul"
        and node.input_value(1).node.get_type_name() == "Constant"
        and node.get_attributes() == {"transpose_a": False, "transpose_b": True}
    )


def _replace(layers: list[Node], square: np.ndarray) -> None:
    """The layers share an input, whose channels have those mean squares."""
    weights = [layer.input_value(1).node.data for layer in layers]
    # SmoothQuant: a few channels are far larger than the rest, so the weights take half of that.
    columns = np.sqrt(np.square(np.concatenate(weights)).mean(0))
    inputs = np.sqrt(square + FLOOR * square.mean())
    smoothing = np.sqrt((inputs + 1e-12) / np.maximum(columns, FLOOR * columns.mean() + 1e-12))
    levels, step, least = _levels(op.multiply(layers[0].input_value(0), 1 / smoothing))
    for layer, weight in zip(layers, weights, strict=True):
        weight = weight * smoothing
        unit = np.maximum(np.abs(weight).max(1, keepdims=True), 1e-12) / WEIGHT_LEVELS
        whole = np.rint(weight / unit)
        kernel = op.convert(op.constant(whole.astype(np.int8)[..., None, None]), np.float32)
        # A 1 x 1 convolution: on AVX2, OpenVINO's integer MatMul is no faster than float32.
        kernel = op.multiply(kernel, 255 * unit[..., None, None])
        product = op.convolution(levels, kernel, [1, 1], [0, 0], [0, 0], [1, 1])
        product = op.reshape(op.transpose(product, [0, 2, 3, 1]), list(layer.shape), False)
        result = op.add(op.multiply(product, step), op.multiply(least, (whole * unit).sum(1)))
        for target in layer.output(0).get_target_inputs():
            target.replace_source_output(result.output(0))


def _levels(tokens: Node) -> tuple[Node, Node, Node]:
    """Tokens as 256 levels from 0 to 1, (1, channels, 1, tokens), and each one's step and least."""
    zero, one, top = map(np.float32, (0, 1, 255))
    least = op.reduce_min(tokens, [-1], True)
    extent = op.subtract(op.reduce_max(tokens, [-1], True), least)
    step = op.maximum(op.multiply(extent, one / top), np.float32(1e-12))
    scaled = op.multiply(op.subtract(tokens, least), op.divide(one, step))
    line = op.transpose(op.reshape(scaled, [1, 1, -1, tokens.shape[-1]], False), [0, 3, 1, 2])
    return op.fake_quantize(line, zero, top, zero, one, 256), step, least
