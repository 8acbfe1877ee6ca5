"""Frame numbers as seconds: by the video's own timestamps, or by a rate that is known."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from agt.pipeline.dataset.readers.labels import Label
from agt.pipeline.dataset.videos import Video
from agt.pipeline.errors import UserError
from agt.pipeline.media.containers import has_reliable_clock, open_video

SLACK_FRAMES, SLACK_SECONDS = 2, 0.2  # by which decoders disagree about a video's length


def measured(video: Video) -> Video:
    """With what its header adds. An unreadable video is reported by the check, not here."""
    if not (video.duration and video.fps):
        with suppress(UserError):
            video.complete_from_header()
    return video


def frame_edges(path: Path | None) -> np.ndarray | None:
    """When each frame appears, and the last one goes, if the file stores that. Decodes nothing."""
    if path is None or not path.is_file():
        return None
    with suppress(UserError), open_video(path) as (container, stream):
        if not has_reliable_clock(container) or not stream.time_base:
            return None
        tick, origin = float(stream.time_base), (container.start_time or 0) / av.time_base
        # An MP4's index shows an even rate without a pass through the file.
        indexed = stream.index_entries if "mp4" in container.format.name else ()
        stamps = np.array([entry.timestamp for entry in indexed if not entry.is_discard])
        if len(stamps) > 1 and len(stamps) == stream.frames and np.ptp(np.diff(stamps)) <= 1:
            stamps += (stream.start_time or 0) - stamps[0]
        else:
            by_dts = container.format.name == "avi"  # which stores no presentation times
            shown = (one for one in container.demux(stream) if one.size and not one.is_discard)
            times = (packet.dts if by_dts else packet.pts for packet in shown)
            stamps = np.sort([time for time in times if time is not None])
        if len(stamps) > 1:
            return np.append(stamps, 2 * stamps[-1] - stamps[-2]) * tick - origin
    return None


def _mean_rate(edges: np.ndarray) -> float:
    return float((len(edges) - 1) / (edges[-1] - edges[0]))


def is_even(edges: np.ndarray) -> bool:
    """Whether one rate places every frame to within a frame."""
    even = np.linspace(edges[0], edges[-1], len(edges))
    return bool(np.abs(edges - even).max() < even[1] - even[0])


def known_rate(video: Video) -> float:
    if not measured(video).fps:
        raise UserError(
            f"it counts in frames, and the frame rate of {video.name} is not known. Give it in an "
            "fps column of videos.csv, or for all label files as labels.fps"
        )
    return float(video.fps or 0)


def slack(rate: float) -> float:
    """In frames."""
    return max(SLACK_FRAMES, SLACK_SECONDS * rate)


@dataclass(frozen=True)
class FrameClock:
    """For labels that run from frame `start` up to frame `end`, counted from 0."""

    rate: float | None  # labels.fps, which overrides the video's own
    count: int | None = None  # how many frames the file says that the video has
    step: int = 1  # frames from one row to the next

    def __call__(self, labels: list[Label], videos: Mapping[str, Video | None]) -> list[Label]:
        moved: list[Label] = []
        for written, video in videos.items():
            if video:
                moved += self._moved([one for one in labels if one.video == written], video)
        return moved

    def _moved(self, labels: list[Label], video: Video) -> list[Label]:
        spans = np.array([label[1:3] for label in labels], float).reshape(-1, 2)
        edges = None if self.rate else frame_edges(video.file)
        if edges is not None and self._counts_frames(video, edges):
            self._require_fit(labels, video, _mean_rate(edges), len(edges) - 1)
            beyond = (spans - spans.clip(0, len(edges) - 1)) / _mean_rate(edges)
            return _with(labels, np.interp(spans, np.arange(len(edges)), edges) + beyond)
        rate = self.rate or known_rate(video)
        if duration := measured(video).duration:
            self._require_fit(labels, video, rate, round(duration * rate))
        return _with(labels, spans / rate)

    def _counts_frames(self, video: Video, edges: np.ndarray) -> bool:
        """Whether the numbers are the file's own frames, whatever rate videos.csv gives."""
        own, stated = _mean_rate(edges), measured(video).fps
        if not stated or abs(stated / own - 1) < 0.01:
            return True
        if self.count is not None:
            return abs(self.count - (len(edges) - 1)) <= slack(own) + self.step - 1
        if not is_even(edges):
            return True
        raise UserError(
            f"it counts in frames, and {video.name} has {own:.4g} a second but is said to have "
            f"{stated:.4g}. Give the rate that the labels count at as labels.fps"
        )

    def _require_fit(self, labels: list[Label], video: Video, rate: float, frames: int) -> None:
        last = max((label.end for label in labels if math.isfinite(label.end)), default=0)
        count = self.count or last
        allowed = slack(rate) + self.step - 1
        short = self.count is not None and not self.rate and count < frames - allowed
        if short or count > frames + allowed:
            raise UserError(
                f"it runs to frame {count:.0f}, but {video.name} has {frames} frames at "
                f"{rate:.4g} a second. Is it this video's? If it counts at another rate"
                f"{', or stops early' * short}, give its rate as labels.fps"
            )


@dataclass(frozen=True)
class GridClock:
    """For a table with a row at every step of time, up to `end`."""

    end: float
    step: float

    def __call__(self, labels: list[Label], videos: Mapping[str, Video | None]) -> list[Label]:
        for video in filter(None, videos.values()):
            duration = measured(video).duration
            if duration and self.end > 1.02 * duration + 2 * self.step + 1:
                raise UserError(
                    f"its times run to {self.end:g} s, but {video.name} lasts {duration:g} s. If "
                    "they are not seconds, put their unit in the heading, as in `Time (ms)`"
                )
        return labels


def _with(labels: list[Label], spans: np.ndarray) -> list[Label]:
    return [
        label._replace(start=start, end=end)
        for label, (start, end) in zip(labels, spans.round(6).tolist(), strict=True)
    ]
