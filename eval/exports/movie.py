"""A video with its events drawn on it, as an MP4 that browsers play."""

from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import av
import cv2
import numpy as np

from agt.eval.exports.drafts import Recording
from agt.eval.exports.overlay import Overlay
from agt.pipeline.errors import UserError
from agt.pipeline.files import atomic_write
from agt.pipeline.media.containers import open_video

Frames = Iterable[tuple[float, np.ndarray]]  # seconds, and an upright RGB picture

COMMENT = "Events drawn by agt"
TICK = Fraction(1, 90000)
NARROWEST, LONGEST = 640, 1920  # pixels: room for the timeline, and what every browser decodes
BT709 = 1  # FFmpeg's number for it, as a matrix, primaries and transfer


def write_movie(recording: Recording, classes: list[str], frames: Frames, path: Path) -> None:
    """Each frame keeps its own time, so the player's clock is the events' at any frame rate."""
    frames = iter(frames)
    opening = list(islice(frames, 2))
    if not opening:
        raise UserError(f"{recording.file} has no frames to draw on.")
    height, width = opening[0][1].shape[:2]
    scale = min(max(NARROWEST / width, 1), LONGEST / max(width, height))
    size = max(2 * round(width * scale / 2), 2), max(2 * round(height * scale / 2), 2)
    overlay = Overlay(recording.events, classes, recording.length, max(size[0], NARROWEST), size[1])
    period = opening[-1][0] - opening[0][0] or 0.04
    with (
        atomic_write(path) as partial,
        av.open(str(partial.absolute()), "w", "mp4", {"movflags": "+faststart"}) as container,
    ):
        container.metadata["comment"] = COMMENT
        rate = Fraction(min(max(1 / period, 1), 240)).limit_denominator(1001)
        # Without B-frames the file needs no edit list, which players treat differently.
        stream = container.add_stream(
            "libx264", rate, {"preset": "veryfast", "crf": "23", "bf": "0"}
        )
        codec = stream.codec_context
        codec.width, codec.height = overlay.width, overlay.height + len(overlay.panel)
        codec.pix_fmt, codec.time_base, stream.time_base = "yuv420p", TICK, TICK
        codec.colorspace = codec.color_primaries = codec.color_trc = BT709
        codec.thread_type = "AUTO"
        last = -1
        for time, picture in chain(opening, frames):
            # A picture that starts after its sound is held from zero, to keep the clock.
            for tick in [0] * (last < 0 < round(time / TICK)) + [round(time / TICK)]:
                if tick > last:
                    fitted = _fitted(picture, size, overlay.width)
                    frame = av.VideoFrame.from_ndarray(
                        overlay.drawn(float(tick * TICK), fitted), "rgb24"
                    )
                    frame = frame.reformat(format="yuv420p", dst_colorspace="ITU709")
                    frame.pts, frame.time_base, last = tick, TICK, tick
                    container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _fitted(picture: np.ndarray, size: tuple[int, int], width: int) -> np.ndarray:
    if picture.shape[1::-1] != size:
        method = cv2.INTER_AREA if picture.shape[1] > 1.5 * size[0] else cv2.INTER_LINEAR
        picture = cv2.resize(np.ascontiguousarray(picture), size, interpolation=method)
    spare = width - size[0]
    return np.pad(picture, ((0, 0), (spare // 2, spare - spare // 2), (0, 0))) if spare else picture


def is_drawn(path: Path) -> bool:
    with suppress(UserError), open_video(path) as (container, _):
        return container.metadata.get("comment") == COMMENT
    return False
