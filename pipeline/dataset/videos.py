"""A dataset's videos, or the arrays that stand for them, and finding them in its folders."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from agt.pipeline.dataset.names import VIDEO_ENDINGS, Matcher, bare, short_names
from agt.pipeline.errors import UserError, listing
from agt.pipeline.features.fingerprints import FileFacts
from agt.pipeline.media.arrays import ARRAY_ENDINGS, HDF5_ENDINGS, ArrayFile
from agt.pipeline.media.containers import Header, VideoFile, read_header
from agt.pipeline.media.crops import Crop
from agt.pipeline.media.frame_folders import holds_frames
from agt.pipeline.problems import Problems
from agt.pipeline.settings.schema import Settings
from agt.pipeline.tables.cells import tidy

IMPORTED = "imported"  # the source of the arrays that are in no named folder
STREAMS = ("rgb", "flow")


@dataclass
class Video:
    name: str
    place: str  # its path inside videos/ or features/
    file: Path | None = None
    arrays: dict[str, ArrayFile] = field(default_factory=dict)  # by source
    split: str | None = None
    group: str | None = None
    subjects: dict[str, str] = field(default_factory=dict)  # by the heading in videos.csv
    stated: float | None = None  # the duration that a list gives
    duration: float | None = None  # that, or else the file's own
    fps: float | None = None
    crop: Crop | None = None
    labelled: list[tuple[float, float]] | None = None  # None where nobody said: then all of it
    corrected: bool = False  # its labels began as a model's draft
    stray: bool = False  # nothing mentions it
    absent: bool = False  # a test video that has no file, and whose actions count as missed
    header: Header | None = None
    facts: FileFacts = field(default_factory=FileFacts, repr=False, compare=False)

    @property
    def path(self) -> Path | None:
        """For messages."""
        return next((array.path for array in self.arrays.values()), self.file)

    @property
    def source(self) -> VideoFile:
        counted = self.header and self.header.frames is not None
        return VideoFile(self.name, self.file or Path(), self.fps if counted else None, self.crop)

    def complete_from_header(self) -> None:
        if self.file and not self.header:
            self.header = Header(*self.facts.read(self.file, "header", read_header)).at(self.fps)
            self.duration = self.duration or self.header.duration
            self.fps = self.fps or self.header.fps


def find_files(folder: Path, endings: Collection[str], frames: bool = False) -> dict[str, Path]:
    """Files at any depth, and with `frames` folders of those, by their path inside the folder."""
    found: dict[str, Path] = {}
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        inside = Path(parent).relative_to(folder).parts
        wanted = [n for n in names if n[0] != "." and n[n.rfind(".") :].lower() in endings]
        found |= {tidy("/".join((*inside, name))): Path(parent, name) for name in wanted}
        if frames and inside and not wanted and holds_frames(names):
            found[tidy("/".join(inside))] = Path(parent)
    # Frames that were taken out of a video beside them are not another video.
    films = {bare(place) for place in found if bare(place) != place}
    return dict(sorted((place, path) for place, path in found.items() if place not in films))


def find_videos(
    folder: Path, written: Collection[str], settings: Settings, problems: Problems
) -> list[Video]:
    """Features, if there are any, say which videos there are. `written` is how labels name them."""
    files = find_files(folder / "videos", VIDEO_ENDINGS, frames=True)
    sources = _array_sources(folder / "features", [*written, *files])
    if not sources:
        return [Video(name, place, files[place]) for place, name in short_names(files).items()]
    sources = _chosen(sources, settings, problems)
    originals, videos = Matcher({place: place for place in files}), []
    for place, name in short_names(sorted(set().union(*sources.values()))).items():
        arrays = {
            s: ArrayFile(name, *found[place]) for s, found in sources.items() if place in found
        }
        videos.append(video := Video(name, place, arrays=arrays))
        for form in (place.rpartition("/")[2], place) if files else ():
            with suppress(UserError):
                video.file = files[originals.match(form)]
    return videos


Sources = dict[str, dict[str, tuple[Path, str | None]]]  # each video's file and entry, by place


def _array_sources(folder: Path, names: list[str]) -> Sources:
    """A folder in features/ is a source if it is not just a way of sorting the videos."""
    paths = [name.replace("\\", "/").casefold().split("/") for name in names]
    stems, folders = (
        {bare(parts[-1]) for parts in paths},
        {f for parts in paths for f in parts[:-1]},
    )
    tops: Sources = defaultdict(dict)
    for place, path in find_files(folder, ARRAY_ENDINGS).items():
        entries: dict[str, tuple[Path, str | None]] = {bare(place): (path, None)}
        if keys := _video_entries(path, stems):  # the file is then like a folder
            entries = {f"{bare(place)}/{key}": (path, key) for key in keys}
        for inner, entry in entries.items():
            top, _, rest = inner.partition("/") if "/" in inner else ("", "", inner)
            if tops[top].setdefault(rest, entry) != entry:
                raise UserError(f"{path} and {tops[top][rest][0]} are one video's: keep only one.")
    # Folders with files of the same names are sources, unless the labels name one of them.
    sorted_names = {rest for top in tops if top.casefold() in folders for rest in tops[top]}
    uses = Counter(rest for found in tops.values() for rest in found if rest not in sorted_names)
    sources: Sources = defaultdict(dict)
    for top, found in tops.items():
        stream = top.lower() in STREAMS
        if top and (stream or any(uses[rest] > 1 for rest in found)):
            sources[top.lower() if stream else top] = found
        else:  # a file that holds many videos is no part of their paths
            sources[IMPORTED] |= {
                r if not top or e[1] else f"{top}/{r}": e for r, e in found.items()
            }
    return dict(sorted(sources.items(), key=lambda one: ((*STREAMS, one[0]).index(one[0]), one[0])))


def _video_entries(path: Path, stems: set[str]) -> list[str]:
    """The entries of an HDF5 file that holds many videos, as the benchmarks' features come."""
    if path.suffix.lower() not in HDF5_ENDINGS or path.stem.casefold() in stems:
        return []
    import h5py

    with suppress(OSError), h5py.File(path, "r") as file:  # the check names a broken file
        plain = {key.casefold().removeprefix("v_") for key in file}
        return list(file) if plain & {stem.removeprefix("v_") for stem in stems} else []
    return []


def _chosen(sources: Sources, settings: Settings, problems: Problems) -> Sources:
    named, streams = settings.imported.sources, settings.features.streams
    if named and (absent := set(named) - set(sources)):
        raise UserError(
            f"imported.sources: features/ has {listing(sources)}, not {listing(absent)}."
        )
    wanted = named or [name for name in sources if name not in STREAMS or name in streams]
    if not wanted:
        raise UserError("features/ has no folder for features.streams.")
    problems.count(
        "folders of features that the settings leave out", sorted(set(sources) - set(wanted))
    )
    return {name: found for name, found in sources.items() if name in wanted}
