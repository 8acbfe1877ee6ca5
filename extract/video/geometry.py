"""Between the picture as it is stored and as it is shown: turning, mirroring and cropping."""

from fractions import Fraction

import av
import numpy as np
from av.filter import Graph
from av.sidedata.sidedata import Type

from agt.pipeline.errors import UserError
from agt.pipeline.media.crops import Crop


def display_matrix(frame: av.VideoFrame) -> np.ndarray:
    """The 2 x 2 matrix that takes a stored position (x, y) to the displayed one."""
    data = frame.side_data.get(Type.DISPLAYMATRIX)
    return np.eye(2) if data is None else np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2]


def upright(picture: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    swapped, mirrored, flipped = _turn(matrix)
    picture = picture.swapaxes(0, 1) if swapped else picture
    return np.ascontiguousarray(picture[:: -1 if flipped else 1, :: -1 if mirrored else 1])


def _turn(matrix: np.ndarray) -> tuple[bool, bool, bool]:
    """The nearest quarter turn and mirroring: whether x and y swap, then whether each reverses."""
    (across, x_to_y), (y_to_x, down) = matrix
    swapped = abs(x_to_y) > abs(across)
    return swapped, (y_to_x if swapped else across) < 0, (x_to_y if swapped else down) < 0


def require_inside(crop: Crop, across: int, down: int) -> None:
    if crop.x + crop.width > across or crop.y + crop.height > down:
        raise UserError(f"the crop {crop} is not inside its {across} x {down} picture")


class Cropper:
    """Cuts one video's frames without copying them, so that only the crop is converted."""

    def __init__(self, crop: Crop, pixel_aspect: float) -> None:
        self.crop, self.pixel_aspect = crop, pixel_aspect
        self.graphs: dict[tuple, Graph] = {}

    def __call__(self, frame: av.VideoFrame, matrix: np.ndarray) -> av.VideoFrame:
        if (kind := (frame.width, frame.height, frame.format.name)) not in self.graphs:
            if any(known[:2] != kind[:2] for known in self.graphs):
                raise UserError("its picture changes size, so one crop cannot fit all of it")
            graph = self.graphs[kind] = Graph()
            graph.threads = 1
            left, top, width, height = self._stored(frame, matrix)
            graph.link_nodes(
                graph.add_buffer(frame, time_base=Fraction(1, 1000)),
                graph.add("crop", f"{width}:{height}:{left}:{top}:exact=1"),
                graph.add("buffersink"),
            ).configure()
        self.graphs[kind].vpush(frame)
        return self.graphs[kind].vpull()

    def _stored(self, frame: av.VideoFrame, matrix: np.ndarray) -> tuple[int, int, int, int]:
        swapped, mirrored, flipped = _turn(matrix)
        size = round(frame.width * self.pixel_aspect), frame.height
        across, down = size[::-1] if swapped else size
        x, y, width, height = self.crop
        require_inside(self.crop, across, down)
        x, y = across - x - width if mirrored else x, down - y - height if flipped else y
        if swapped:
            x, y, width, height = y, x, height, width
        left, right = (round(edge / self.pixel_aspect) for edge in (x, x + width))
        return left, y, min(right, frame.width) - left, height
