"""Noticing that part of a video file is missing, which FFmpeg often passes over in silence."""

import struct
from pathlib import Path
from typing import Any
from uuid import UUID

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from agt.pipeline.errors import UserError
from agt.pipeline.media.containers import has_reliable_clock

MISSING = 0.25  # seconds that may be absent from the end
DAMAGED = 1.0  # seconds that may be lost inside; the frame before stands in for them
UNREAD = 4096  # bytes between packets that the container's own structure can explain
ASF_PROPERTIES = UUID("8CABDCA1-A947-11CF-8EE4-00C00C205365").bytes_le
REMEDY = "Copy it again, or keep what is there with `ffmpeg -i IN -c copy OUT`"


class IntegrityCheck:
    """Compares how much of a file was read with what its header promised.

    Call `see` with every packet of every stream, and then `require`, which raises if the file was
    cut short or has a hole. Each container hides that in its own way, hence the cases.
    """

    def __init__(self, container: InputContainer, stream: VideoStream) -> None:
        self.container, self.stream = container, stream
        self.format = container.format.name
        self.reached = 0.0  # the end of the latest packet, on the file's own clock
        self.read_to = 0  # likewise, in bytes
        self.picture_to = 0  # likewise, for the picture alone
        self.sound_since = 0  # bytes of sound after that
        self.lost = 0.0  # seconds
        self.other_seconds: set[int] = set()  # in which a stream other than the picture has data

    def see(self, packet: Any) -> None:
        if packet.pts is not None and packet.time_base:
            start = float(packet.pts * packet.time_base)
            skipped = self.read_to and (packet.pos or 0) - self.read_to > UNREAD
            if skipped and "matroska" in self.format:  # it skips to the next sound cluster
                self.lost += max(start - self.reached, 0)
            self.reached = max(
                self.reached, start + float((packet.duration or 0) * packet.time_base)
            )
            if packet.stream.index != self.stream.index:
                self.other_seconds.add(int(start))
        end = (packet.pos or 0) + packet.size
        self.read_to = max(self.read_to, end)
        if packet.stream.index == self.stream.index:
            # The last picture comes out of order, at the very end, so this cannot just be zeroed.
            passed = max(end - self.picture_to, 0)
            self.sound_since = max(self.sound_since - passed, 0)
            self.picture_to += passed
        elif packet.stream.type == "audio":
            self.sound_since += packet.size
        elif packet.stream.type == "video" and packet.size:
            self.sound_since = 0  # it went with another picture

    def require(self, end: float, last_frame: float) -> None:
        """`end` is when the picture ends, and `last_frame` how long its last frame lasts."""
        if self.lost > DAMAGED:
            raise UserError(f"it is damaged: {self.lost:.1f} s of it cannot be decoded")
        size = self.container.size or 0
        unexplained = size - self.picture_to - 2 * self.sound_since  # with room for its wrapping
        if self.format == "mpegts" and unexplained > max(8 * UNREAD, size / 20):
            raise UserError(
                "its last part is damaged, or is another recording with other streams. Keep "
                "each recording in a file of its own"
            )
        if self.format == "asf" and (promised_size := _asf_size(self.container.name)) > size:
            raise UserError(
                f"it is truncated: the header promises {promised_size:,} bytes and it has "
                f"{size:,}. {REMEDY}"
            )
        if has_reliable_clock(self.container):
            promised, found = self._promised(end)
            if promised - found > max(MISSING, 2 * last_frame):
                raise UserError(
                    f"it is truncated: the header promises {promised:.1f} s and it ends at "
                    f"{found:.1f} s. {REMEDY}"
                )

    def _promised(self, end: float) -> tuple[float, float]:
        """The header's length, and what to compare with it."""
        stream, tick = self.stream, float(self.stream.time_base or 0)
        origin = (self.container.start_time or 0) / av.time_base
        if self.format == "avi":  # FFmpeg shrinks its duration to fit the file
            return stream.frames * tick, end
        # Only MP4 has a duration for the picture alone. Others' may be that of longer sound.
        found = end if "mp4" in self.format else max(end, self.reached - min(origin, 0))
        if stream.duration:
            return ((stream.start_time or 0) + stream.duration) * tick - origin, found
        return (self.container.duration or 0) / av.time_base, found


def _asf_size(path: str) -> int:
    """The size in a WMV's header, or 0. FFmpeg hides the duration of a file that is smaller."""
    with Path(path).open("rb") as file:
        fields = file.read(1 << 16).partition(ASF_PROPERTIES)[2]
    size, flags = struct.unpack_from("<24xQ40xI", fields.ljust(76, b"\0"))
    return 0 if flags & 1 else size  # a broadcast's size means nothing
