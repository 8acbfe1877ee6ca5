"""Opening a video file, and what its header says."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from agt.pipeline.errors import UserError
from agt.pipeline.limits import FRAME_PIXELS, VIDEO_SECONDS
from agt.pipeline.media.arrays import ARRAY_ENDINGS
from agt.pipeline.media.crops import Crop
from agt.pipeline.media.frame_folders import frame_files

# A playlist can name other files or addresses under any extension; only local files are opened.
LOCAL_ONLY = {"protocol_whitelist": "file"}


JOIN_GAP = 10.0  # seconds; a transport stream that skips more was joined, as FFmpeg reads it
FASTEST = 1000  # frames a second. A raw stream that claims more is giving its clock's tick
NO_RATE = (
    "it stores no frame rate. Give the rate at which it was filmed, in an fps column of "
    "videos.csv, or with --fps"
)
REFUSED = {
    ".seq": "Norpix .seq is not read. Export it from StreamPix as AVI or MP4",
    **dict.fromkeys(ARRAY_ENDINGS, "it holds features, not video"),
}


@dataclass(frozen=True)
class VideoFile:
    name: str
    path: Path  # a file, or a folder of frames
    fps: float | None = None  # as the user gave it; used only where the frames have no times
    crop: Crop | None = None

    @property
    def reading(self) -> dict[str, Any]:
        return {"fps": self.fps, "crop": self.crop}


class Header(NamedTuple):
    duration: float | None  # None where the header is silent or cannot be trusted
    fps: float | None
    frames: int | None = None  # given where the frames have no times, and are only counted

    def at(self, stated: float | None) -> Header:
        """With the rate that the user gave, which wins where the frames have no times."""
        if self.frames is None:
            return self
        if not (fps := stated or self.fps):
            raise UserError(NO_RATE)
        return Header(self.frames / fps, fps, self.frames)


@contextmanager
def open_video(
    path: Path, options: dict[str, str] | None = None
) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Yield the container and its picture stream. FFmpeg's errors become messages."""
    if refusal := REFUSED.get(path.suffix.lower()):
        raise UserError(refusal)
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
            if not moving or container.format.name == "tty":  # which draws any text as a film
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


def is_raw(container: InputContainer) -> bool:
    """Whether it is bare frames, one after another, whose times FFmpeg makes up."""
    bare: Any = av.format.Flags.no_timestamps
    return bool(container.format.flags & bare.value) or container.format.name.endswith("_pipe")


def frame_rate(container: InputContainer, stream: VideoStream) -> float | None:
    if is_raw(container):  # the stream's own rates are then only FFmpeg's default of 25
        stored = float(stream.codec_context.framerate or 0)
        return stored if 0 < stored <= FASTEST else None
    rates = [stream.average_rate, stream.guessed_rate]
    # An AVI's average counts fillers.
    trusted = has_reliable_clock(container) and container.format.name != "avi"
    first, second = rates if trusted else rates[::-1]
    return float(first or second or 25)  # here the rate only gives the last frame a length


def read_header(path: Path) -> Header:
    if path.is_dir():
        return Header(None, None, len(frame_files(path)))
    # FFmpeg decodes a frame or two on opening, which is nine tenths of the time. An MP4 has all
    # that is wanted in its index.
    indexed = path.suffix.lower() in (".mp4", ".m4v", ".mov")
    with open_video(path, {"skip_frame": "all"} if indexed else None) as (container, stream):
        if is_raw(container):
            frames = sum(packet.size > 0 for packet in container.demux(stream))
            return Header(None, frame_rate(container, stream), frames)
        if not has_reliable_clock(container):
            return Header(_played_seconds(container), frame_rate(container, stream))
        from_zero = container.format.name in ("matroska,webm", "nut", "asf")  # not from its start
        ticks = (container.duration or 0) - from_zero * max(container.start_time or 0, 0)
        duration = ticks / av.time_base if ticks > 0 else None
        return Header(duration, frame_rate(container, stream))


def _played_seconds(container: InputContainer) -> float | None:
    """The length of a transport stream, whose header gives none that survives a join."""
    last: dict[int, float] = {}
    played: dict[int, float] = {}
    for packet in container.demux():
        if packet.dts is not None and packet.time_base:
            index, time = packet.stream_index, float(packet.dts * packet.time_base)
            length = float((packet.duration or 0) * packet.time_base)
            gap = time - last.get(index, (container.start_time or 0) / av.time_base)
            played[index] = played.get(index, 0) + length + (gap if 0 < gap <= JOIN_GAP else 0)
            last[index] = time + length
    return max(played.values(), default=0) or None
