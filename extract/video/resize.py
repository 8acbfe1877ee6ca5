"""From a decoded frame to the upright, square RGB picture that the network sees."""

import av
import numpy as np
from av.sidedata.sidedata import Type
from av.video.reformatter import Interpolation, VideoReformatter

from agt.extract.video.hdr import HDR_TRANSFERS, to_sdr
from agt.pipeline.errors import UserError

SCALING = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
CROP_SHARE = 224 / 256  # of the short side, as the Kinetics networks were tested
# Colour matrices, by their numbers in H.273. Players show "reserved" as "unspecified", and
# constant-luminance BT.2020 as the usual kind.
MATRICES = {3: 2, 10: 9} | {number: number for number in (0, 1, 2, 4, 5, 6, 7, 9)}


class FrameResizer:
    """Converts the frames of one video, keeping the scaler's tables between them."""

    def __init__(self, size: int, fit: str, pixel_aspect: float) -> None:
        self.size, self.fit, self.pixel_aspect = size, fit, pixel_aspect
        self.scaler = VideoReformatter()
        self.matrix: np.ndarray | None = None

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        """Return uint8 (size, size, 3)."""
        if frame.colorspace not in MATRICES:
            raise UserError(
                f"FFmpeg's scaler cannot convert its colour matrix (number {frame.colorspace} in "
                "H.273, where 8 is YCgCo). Export it again in BT.709"
            )
        frame.colorspace = MATRICES[frame.colorspace]
        width = height = self.size
        if self.fit == "crop":
            shown = frame.width * self.pixel_aspect
            scale = self.size / CROP_SHARE / min(shown, frame.height)
            width, height = round(shown * scale), round(frame.height * scale)
        if frame.color_trc in HDR_TRANSFERS:
            coded = self.scaler.reformat(frame, width, height, "rgb48le", threads=1)
            picture = to_sdr(coded.to_ndarray(), frame.color_trc)
        else:
            picture = self.scaler.reformat(
                frame, width, height, "rgb24", interpolation=SCALING, threads=1
            ).to_ndarray()
        top, left = (height - self.size) // 2, (width - self.size) // 2
        picture = picture[top : top + self.size, left : left + self.size]
        if self.matrix is None:
            self.matrix = _display_matrix(frame)
        return np.ascontiguousarray(_upright(picture, self.matrix))


def _display_matrix(frame: av.VideoFrame) -> np.ndarray:
    """The 2 x 2 matrix that takes a stored position (x, y) to the displayed one."""
    data = frame.side_data.get(Type.DISPLAYMATRIX)
    return np.eye(2) if data is None else np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2]


def _upright(picture: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Apply the quarter turn and mirroring nearest to the matrix."""
    (across, x_to_y), (y_to_x, down) = matrix
    if abs(x_to_y) > abs(across):
        picture, across, down = picture.swapaxes(0, 1), y_to_x, x_to_y
    return picture[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]
