"""Finding, before they are decoded, the frames that no sample will show."""

from bisect import bisect_left, insort
from collections import deque
from collections.abc import Callable, Iterable, Iterator

import av

REORDERING = 32  # packets; H.264 shows a frame at most 16 away from where it is stored


def with_need(
    packets: Iterable[av.Packet], sampled: Callable[[int, int], bool]
) -> Iterator[tuple[av.Packet, bool]]:
    """Each packet, and whether it may be on screen at a sample.

    `sampled(start, end)` says if one falls between two timestamps. A frame lasts until the next
    timestamp, which the packets ahead give away.
    """
    ahead: deque[av.Packet] = deque()
    stamps: list[int] = []
    regular, last_dts = True, None
    for packet in packets:
        if packet.size:
            stamp, dts = packet.pts, packet.dts
            if stamp is None or (dts is not None and last_dts is not None and dts <= last_dts):
                regular = False  # the decoder will mend such a clock, so nothing is known here
            else:
                insort(stamps, stamp)
                del stamps[: -4 * REORDERING]
            last_dts = dts
        ahead.append(packet)
        if len(ahead) > REORDERING:
            oldest = ahead.popleft()
            start = oldest.pts or 0
            after = bisect_left(stamps, start + 1)
            yield oldest, not regular or after == len(stamps) or sampled(start, stamps[after])
    yield from ((packet, True) for packet in ahead)
