"""Decoding a video once, in order, with each frame's time as a player would show it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from agt.extract.video.integrity import IntegrityCheck
from agt.extract.video.skipping import with_need
from agt.pipeline.errors import UserError
from agt.pipeline.limits import VIDEO_SECONDS
from agt.pipeline.media.containers import (
    JOIN_GAP,
    NO_RATE,
    VideoFile,
    frame_rate,
    has_reliable_clock,
    is_raw,
    open_video,
)
from agt.pipeline.media.frame_folders import frame_files

JITTER = 0.5  # seconds; a smaller step back in a file with a clock is a sloppy timestamp


@dataclass(frozen=True)
class TimedFrame:
    start: float
    end: float
    frame: av.VideoFrame


class FrameSource:
    """Iterates over a video's frames."""

    period: float  # the usual seconds from one to the next
    pixel_aspect = 1.0
    # Whether a frame on screen between two times is wanted. Others may be left undecoded.
    wanted: Callable[[float, float], bool] = staticmethod(lambda start, end: True)

    def __iter__(self) -> Iterator[TimedFrame]:
        raise NotImplementedError


@contextmanager
def decoded(video: VideoFile, threads: int = 1) -> Iterator[FrameSource]:
    if video.path.is_dir():
        yield FolderDecoder(frame_files(video.path), _period(video.fps))
        return
    with open_video(video.path) as (container, stream):
        stated = video.fps if is_raw(container) else None
        yield Decoder(container, stream, _period(stated or frame_rate(container, stream)), threads)


def _period(fps: float | None) -> float:
    if not fps:
        raise UserError(NO_RATE)
    return 1 / fps


class FolderDecoder(FrameSource):
    def __init__(self, files: list[Path], period: float) -> None:
        self.files, self.period = files, period

    def __iter__(self) -> Iterator[TimedFrame]:
        frame = None
        for number, path in enumerate(self.files):
            start, end = number * self.period, (number + 1) * self.period
            if frame is None or self.wanted(start, end):
                try:
                    # Without the option, a % in the name would be read as a pattern.
                    with open_video(path, {"pattern_type": "none"}) as (container, stream):
                        frame = next(container.decode(stream))
                except UserError, StopIteration:
                    raise UserError(f"its frame {path.name} cannot be read") from None
            yield TimedFrame(start, end, frame)


class Decoder(FrameSource):
    """A truncated or damaged file raises at the end."""

    def __init__(
        self, container: InputContainer, stream: VideoStream, period: float, threads: int
    ) -> None:
        self.container, self.stream, self.period = container, stream, period
        stream.codec_context.thread_count = threads
        stream.codec_context.thread_type = "AUTO"
        self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self.tick = float(stream.time_base or 0)
        self.origin = (container.start_time or 0) / av.time_base
        self.integrity = IntegrityCheck(container, stream)
        self.first_key: int | None = None  # the dts of the first frame that can be decoded

    def __iter__(self) -> Iterator[TimedFrame]:
        reliable = has_reliable_clock(self.container)
        # AVI stores no presentation times, so those of B-frames come out of order.
        by_dts = self.container.format.name == "avi"
        shift = -self.origin
        last: TimedFrame | None = None
        raw = is_raw(self.container)
        for number, frame in enumerate(self._frames(by_pts=reliable and not by_dts and not raw)):
            stamp = frame.dts if by_dts else frame.pts
            if raw:
                start = number * self.period + self.integrity.lost
            elif stamp is None:
                start = last.end if last else 0.0
            else:
                if by_dts and last is None:  # the decoder's delay is in every dts
                    shift += ((self.first_key or 0) - stamp) * self.tick
                start = stamp * self.tick + shift
                if last is not None:
                    step = start - last.start
                    # Where the sound goes on, a gap in the picture is real.
                    heard = int(stamp * self.tick - step / 2) in self.integrity.other_seconds
                    joined = step < 0 or (step > JOIN_GAP and not heard)
                    if step < -JITTER if reliable else joined:
                        shift += last.end - start
                        start = last.end
                    start = max(start, last.start)
            if start > VIDEO_SECONDS:
                raise UserError("its timestamps run past 30 days, the limit")
            length = self.period if raw else (frame.duration or 0) * self.tick or self.period
            last = TimedFrame(start, start + length, frame)
            yield last
        if last is None:
            raise UserError("none of its frames can be decoded")
        self.integrity.require(last.end, last.end - last.start)

    def _packets(self) -> Iterator[av.Packet]:
        for packet in self.container.demux():
            self.integrity.see(packet)
            if packet.stream_index == self.stream.index:
                if self.first_key is None and packet.is_keyframe:
                    self.first_key = packet.dts
                yield packet

    def _frames(self, by_pts: bool) -> Iterator[av.VideoFrame]:
        def sampled(start: int, end: int) -> bool:
            return self.wanted(start * self.tick - self.origin, end * self.tick - self.origin)

        codec = self.stream.codec_context
        started = skipping = False
        for packet, needed in with_need(self._packets(), sampled):
            codec.skip_frame = "NONREF" if skipping and not needed else "DEFAULT"
            try:
                frames = codec.decode(packet)
            except av.InvalidDataError, av.error.PermissionError:  # older decoders return -1
                # A recording may begin before its first key frame, and that is no damage.
                self.integrity.lost += started * self.period
                continue
            if frames and not started:
                # Only in progressive H.264 does nothing at all depend on a non-reference frame.
                started = True
                skipping = by_pts and codec.name == "h264" and not frames[0].interlaced_frame
            yield from frames
