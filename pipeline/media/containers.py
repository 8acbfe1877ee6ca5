"""Opening a video file, and what its header says."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from agt.pipeline.errors import UserError
from agt.pipeline.limits import FRAME_PIXELS, VIDEO_SECONDS

# A playlist can name other files or addresses under any extension; only local files are opened.
LOCAL_ONLY = {"protocol_whitelist": "file"}


@dataclass(frozen=True)
class VideoFile:
    name: str
    path: Path


@dataclass(frozen=True)
class Header:
    duration: float | None  # None where the header is silent or cannot be trusted
    fps: float


@contextmanager
def open_video(
    path: Path, options: dict[str, str] | None = None
) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Yield the container and its picture stream. FFmpeg's errors become messages."""
    try:
        # An absolute path, or a colon in the name would be read as a protocol.
        with av.open(
            str(path.absolute()), container_options=LOCAL_ONLY, options=options
        ) as container:
            moving = [
                stream
                for stream in container.streams.video
                if not stream.disposition & Disposition.attached_pic and stream.codec_context
            ]
            if not moving:
                raise UserError("it has no video stream that can be decoded")
            stream = max(moving, key=lambda one: bool(one.disposition & Disposition.default))
            width, height = stream.codec_context.width, stream.codec_context.height
            if width * height > FRAME_PIXELS:
                raise UserError(f"its frames are {width} x {height}, past the limit")
            if (container.duration or 0) / av.time_base > VIDEO_SECONDS:
                raise UserError("its header claims more than 30 days, past the limit")
            yield container, stream
    except av.FFmpegError as error:
        raise UserError(f"it is not a readable video ({error.strerror})") from None


def has_reliable_clock(container: InputContainer) -> bool:
    """Transport streams may jump in time, and raw streams have no time at all."""
    loose: Any = av.format.Flags.ts_discont | av.format.Flags.no_timestamps
    return not container.format.flags & loose.value


def frame_rate(container: InputContainer, stream: VideoStream) -> float:
    rates = [stream.average_rate, stream.guessed_rate]
    # A raw stream's "average" is only the demuxer's default of 25, and an AVI's counts fillers.
    trusted = has_reliable_clock(container) and container.format.name != "avi"
    first, second = rates if trusted else rates[::-1]
    return float(first or second or 25)


def read_header(path: Path) -> Header:
    # FFmpeg decodes a frame or two on opening, which is nine tenths of the time. An MP4 has all
    # that is wanted in its index.
    indexed = path.suffix.lower() in (".mp4", ".m4v", ".mov")
    with open_video(path, {"skip_frame": "all"} if indexed else None) as (container, stream):
        known = container.duration and has_reliable_clock(container)
        from_zero = container.format.name in ("matroska,webm", "nut", "asf")  # not from its start
        ticks = (container.duration or 0) - from_zero * max(container.start_time or 0, 0)
        duration = ticks / av.time_base if known and ticks > 0 else None
        return Header(duration, frame_rate(container, stream))
