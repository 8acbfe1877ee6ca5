"""A dataset's videos, or the arrays that stand for them."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agt.pipeline.dataset.names import (
    VIDEO_ENDINGS,
    Matcher,
    find_files,
    short_names,
)
from agt.pipeline.errors import UserError
from agt.pipeline.media.containers import read_header
from agt.pipeline.problems import Problems
from agt.pipeline.settings.schema import Settings


@dataclass
class Video:
    name: str
    place: str  # its path inside videos/ or features/
    file: Path | None = None
    arrays: tuple[Path, ...] = ()  # features made elsewhere, one file for each stream
    split: str | None = None
    group: str | None = None
    duration: float | None = None
    fps: float | None = None

    def complete_from_header(self) -> None:
        if self.file:
            header = read_header(self.file).at(self.fps)
            self.duration, self.fps = self.duration or header.duration, self.fps or header.fps


def find_videos(folder: Path, settings: Settings, problems: Problems) -> list[Video]:
    """Where there are features they are used, and the videos only give lengths and links."""
    files = find_files(folder / "videos", VIDEO_ENDINGS)
    arrays = find_files(folder / "features", {".npy"})
    streams: dict[str, dict[str, Path]] = {"rgb": {}, "flow": {}}
    for place, path in arrays.items():
        top, _, rest = place.partition("/")
        streams.get(top.lower(), {})[rest] = path
    wanted = [streams[name] for name in streams if name in settings.features.streams]
    if any(streams.values()) and not any(wanted):
        problems.error(folder / "features", "it has no folder for features.streams")
    parts = [found for found in wanted if found] or [arrays]
    if not arrays:
        return [Video(name, place, files[place]) for place, name in short_names(files).items()]
    originals = Matcher({place: place for place in files})
    videos = []
    for place, name in short_names(sorted(set().union(*parts))).items():
        video = Video(name, place, arrays=tuple(part[place] for part in parts if place in part))
        if len(video.arrays) < len(parts):
            problems.error(video.arrays[0], "the other stream has no file of this name")
        with suppress(UserError):
            video.file = files[originals.match(place)] if files else None
        videos.append(video)
    return videos
