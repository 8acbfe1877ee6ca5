"""Winograd's 3 x 3 convolution in OpenVINO operations: the same result from fewer products.

A tile of n x n inputs is evaluated at n points each way, multiplied by the kernel's values there,
and interpolated to (n - 2) x (n - 2) outputs. The kernel's values are several times its size, so
this pays only when several frames share one reading of them.
"""

import math
from typing import Any

import numpy as np
from openvino import opset13 as op

from agt.extract.runtimes.layers import Layer

Node = Any
POINTS = np.array([0, 1, -1, -0.5, 2, 0.5])  # and infinity; more would lose too many digits
LARGEST_SIDE = 28  # the transforms are dense products, whose cost grows with the side's cube
FEWEST_TILES = 8
FEWEST_CHANNELS = 96


def pays(layer: Layer, frames: int) -> bool:
    """Whether it is the faster way to take that many frames through the layer."""
    side = layer.shape[1]
    plain = (layer.kernel[1:], layer.stride[1:], layer.pads[1:]) == ((3, 3), (1, 1), ((1, 1),) * 2)
    tiles = frames * math.ceil(side / _tile(side)) ** 2
    wide = min(layer.weight.shape[:2]) >= FEWEST_CHANNELS
    return plain and wide and side <= LARGEST_SIDE and tiles >= FEWEST_TILES


def convolve(pictures: Node, weight: np.ndarray) -> Node:
    """Square `pictures` (frames, side, side, channels), padded by 1, through a 2-D kernel."""
    frames, side, _, inputs = pictures.shape
    outputs, n = len(weight), _tile(side) + 2
    spread, evaluate, gather = _matrices(side)
    tiles = len(spread) // n
    kernel = np.einsum("ph,qw,oihw->pqoi", evaluate, evaluate, weight, optimize=True)
    kernel = np.ascontiguousarray(kernel, np.float32).reshape(n * n, outputs, inputs, 1, 1)

    def shaped(node: Node, *shape: int) -> Node:
        return op.reshape(node, shape, False)

    def times(matrix: np.ndarray, node: Node, *shape: int) -> Node:
        return op.matmul(matrix.astype(np.float32), shaped(node, *shape), False, False)

    values = times(spread, pictures, frames, side, side * inputs)
    values = times(spread, values, -1, side, inputs)
    # Each tile becomes a pixel, and each of its points a group of that pixel's channels.
    values = op.transpose(shaped(values, -1, n, tiles, n * inputs), [0, 2, 1, 3])
    values = op.transpose(shaped(values, 1, -1, tiles, n * n * inputs), [0, 3, 1, 2])
    values = op.group_convolution(values, kernel, [1, 1], [0, 0], [0, 0], [1, 1])
    values = shaped(op.transpose(values, [0, 2, 3, 1]), -1, tiles, n, n * outputs)
    values = times(gather, op.transpose(values, [0, 2, 1, 3]), -1, tiles * n, outputs)
    values = times(gather, values, frames, tiles * n, side * outputs)
    return shaped(values, frames, side, side, outputs)


def _tile(side: int) -> int:
    """The side of a tile's output: whichever covers the picture with fewer points."""
    return min((4, 5), key=lambda tile: math.ceil(side / tile) * (tile + 2))


def _matrices(side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Along one axis: from pixels to all tiles' points, a kernel to its, and points to pixels."""
    tile = _tile(side)
    count, n = math.ceil(side / tile), tile + 2

    def powers(terms: int) -> np.ndarray:
        return np.vstack([np.vander(POINTS[: n - 1], terms, increasing=True), np.eye(terms)[-1]])

    spread = np.zeros((count, n, count * tile + 2))
    for index, rows in enumerate(spread):
        rows[:, index * tile : index * tile + n] = np.linalg.inv(powers(n)).T
    gather = np.kron(np.eye(count), powers(tile).T)
    return spread.reshape(count * n, -1)[:, 1 : side + 1], powers(3), gather[:side]
