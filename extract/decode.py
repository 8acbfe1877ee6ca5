"""Decoding a video once, in order, with each frame's time as a player would show it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from agt.extract.skipping import with_need
from agt.pipeline.containers import frame_rate, has_reliable_clock
from agt.pipeline.errors import UserError
from agt.pipeline.limits import VIDEO_SECONDS

JOIN_GAP = 10.0  # seconds; a transport stream that skips more was joined, as FFmpeg reads it
JITTER = 0.5  # seconds; a smaller step back in a file with a clock is a sloppy timestamp
MISSING = 0.25  # seconds that may be absent from the end
DAMAGED = 1.0  # seconds that may fail to decode; the frame before stands in for them


@dataclass(frozen=True)
class TimedFrame:
    start: float
    end: float
    frame: av.VideoFrame


class Decoder:
    """Iterates over a stream's frames. A truncated or damaged file raises at the end."""

    def __init__(self, container: InputContainer, stream: VideoStream, threads: int) -> None:
        self.container, self.stream = container, stream
        stream.codec_context.thread_count = threads
        stream.codec_context.thread_type = "AUTO"
        self.period = 1 / frame_rate(container, stream)
        self.tick = float(stream.time_base or 0)
        self.origin = (container.start_time or 0) / av.time_base
        self.reached = 0.0  # the end of the last packet of any stream
        self.failed = 0
        # Whether a frame on screen between two times is wanted. Others may be left undecoded.
        self.wanted: Callable[[float, float], bool] = lambda start, end: True

    def __iter__(self) -> Iterator[TimedFrame]:
        reliable = has_reliable_clock(self.container)
        # AVI stores no presentation times, so those of B-frames come out of order.
        by_dts = self.container.format.name == "avi"
        shift = -self.origin
        last: TimedFrame | None = None
        for frame in self._frames(by_pts=reliable and not by_dts):
            stamp = frame.dts if by_dts else frame.pts
            if stamp is None:
                start = last.end if last else 0.0
            else:
                if by_dts and last is None:  # the decoder's delay is in every dts
                    shift += ((self.stream.start_time or 0) - stamp) * self.tick
                start = stamp * self.tick + shift
                if last is not None:
                    step = start - last.start
                    if step < -JITTER if reliable else not 0 <= step <= JOIN_GAP:
                        shift += last.end - start
                        start = last.end
                    start = max(start, last.start)
            if start > VIDEO_SECONDS:
                raise UserError("its timestamps run past 30 days, the limit")
            length = (frame.duration or 0) * self.tick or self.period
            last = TimedFrame(start, start + length, frame)
            yield last
        if last is None:
            raise UserError("none of its frames can be decoded")
        if self.failed * self.period > DAMAGED:
            raise UserError(f"it is damaged: {self.failed} frames cannot be decoded")
        if reliable:
            self._require_whole(last)

    def _packets(self) -> Iterator[av.Packet]:
        for packet in self.container.demux():
            if packet.pts is not None and packet.time_base:
                end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                self.reached = max(self.reached, end)
            if packet.stream.index == self.stream.index:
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
            except av.InvalidDataError:
                self.failed += started  # a recording may begin before its first key frame
                continue
            if frames and not started:
                # Only in progressive H.264 does nothing at all depend on a non-reference frame.
                started = True
                skipping = by_pts and codec.name == "h264" and not frames[0].interlaced_frame
            yield from frames

    def _require_whole(self, last: TimedFrame) -> None:
        stream = self.stream
        if self.container.format.name == "avi":  # FFmpeg shrinks its duration to fit the file
            promised, found = stream.frames * self.tick, last.end
        elif stream.duration:
            begins = (stream.start_time or 0) * self.tick - self.origin
            promised, found = begins + stream.duration * self.tick, last.end
            if "mp4" not in self.container.format.name:  # others copy the longest stream's
                found = max(found, self.reached)
        else:  # the container's duration may be that of a longer sound track
            promised = (self.container.duration or 0) / av.time_base
            found = max(last.end, self.reached - min(self.origin, 0))
        if promised - found > max(MISSING, 2 * (last.end - last.start)):
            raise UserError(
                f"it is truncated: the header promises {promised:.1f} s and it ends at "
                f"{found:.1f} s. Copy it again, or keep what is there with "
                "`ffmpeg -i IN -c copy OUT`"
            )
