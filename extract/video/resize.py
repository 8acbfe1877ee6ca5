"""From a decoded frame to the upright, square RGB picture that the network sees."""

import av
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from agt.extract.video.geometry import Cropper, display_matrix, upright
from agt.extract.video.hdr import HDR_TRANSFERS, to_sdr
from agt.pipeline.errors import UserError
from agt.pipeline.media.crops import Crop

SCALING = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
CROP_SHARE = 224 / 256  # of the short side, as the Kinetics networks were tested
# Colour matrices, by their numbers in H.273. Players show "reserved" as "unspecified", and
# constant-luminance BT.2020 as the usual kind.
MATRICES = {3: 2, 10: 9} | {number: number for number in (0, 1, 2, 4, 5, 6, 7, 9)}


class FrameResizer:
    """Converts the frames of one video, keeping the scaler's tables between them."""

    def __init__(self, size: int, fit: str, pixel_aspect: float, crop: Crop | None = None) -> None:
        self.size, self.fit, self.pixel_aspect = size, fit, pixel_aspect
        self.scaler = VideoReformatter()
        self.cropper = crop and Cropper(crop, pixel_aspect)
        self.matrix: np.ndarray | None = None

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        """Return uint8 (size, size, 3)."""
        if self.matrix is None:
            self.matrix = display_matrix(frame)
        if self.cropper:
            frame = self.cropper(frame, self.matrix)
        width = height = self.size
        if self.fit == "crop":
            shown = frame.width * self.pixel_aspect
            scale = self.size / CROP_SHARE / min(shown, frame.height)
            width, height = round(shown * scale), round(frame.height * scale)
        top, left = (height - self.size) // 2, (width - self.size) // 2
        picture = self._rgb(frame, width, height)[top : top + self.size, left : left + self.size]
        return upright(picture, self.matrix)

    def as_shown(self, frame: av.VideoFrame) -> np.ndarray:
        """The whole picture, at the size and in the direction that a player shows it."""
        self.matrix = display_matrix(frame) if self.matrix is None else self.matrix
        picture = self._rgb(frame, round(frame.width * self.pixel_aspect), frame.height)
        return upright(picture, self.matrix)

    def _rgb(self, frame: av.VideoFrame, width: int, height: int) -> np.ndarray:
        if frame.colorspace not in MATRICES:
            raise UserError(
                f"FFmpeg's scaler cannot convert its colour matrix (number {frame.colorspace} in "
                "H.273, where 8 is YCgCo). Export it again in BT.709"
            )
        frame.colorspace = MATRICES[frame.colorspace]
        if frame.color_trc in HDR_TRANSFERS:
            coded = self.scaler.reformat(frame, width, height, "rgb48le", threads=1)
            return to_sdr(coded.to_ndarray(), frame.color_trc)
        return self.scaler.reformat(
            frame, width, height, "rgb24", interpolation=SCALING, threads=1
        ).to_ndarray()
