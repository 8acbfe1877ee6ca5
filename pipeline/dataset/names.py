"""Finding video files, naming them, and matching the names that people write to them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches

from agt.pipeline.errors import UserError, listing
from agt.pipeline.media.arrays import ARRAY_ENDINGS
from agt.pipeline.problems import Problems
from agt.pipeline.tables.cells import tidy

VIDEO_ENDINGS = {
    ".264", ".3gp", ".asf", ".avi", ".dv", ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m2v",
    ".m4v", ".mj2", ".mjpeg", ".mjpg", ".mkv", ".mod", ".mov", ".mp4", ".mpeg", ".mpg", ".mts",
    ".mxf", ".ogv", ".qt", ".seq", ".ts", ".vob", ".webm", ".wmv", ".y4m",
}  # fmt: skip
ENDINGS = VIDEO_ENDINGS | ARRAY_ENDINGS
MOST_NAMED = 3  # absent videos that get a message each


def bare(name: str) -> str:
    """Without the ending of a video or an array. Other dots are part of the name."""
    stem, dot, ending = name.rpartition(".")
    return stem if stem and dot + ending.lower() in ENDINGS else name


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """Each path's video name: its bare file name, or where that is shared, more of the path."""
    forms = {path: (bare(path).rpartition("/")[2], bare(path), path) for path in paths}
    uses = [Counter(form[level] for form in forms.values()) for level in range(3)]
    return {
        path: next((name for name, used in zip(form, uses, strict=True) if used[name] == 1), path)
        for path, form in forms.items()
    }


def shortest_endings(paths: Collection[str]) -> dict[str, str]:
    """As few of each path's last parts as tell it from the others."""
    uses = Counter(tail for path in paths for tail in _tails(path))
    return {
        path: min((t for t in _tails(path) if uses[t] == 1), key=len, default=path)
        for path in paths
    }


def name_prefix(preset: str | None) -> str:
    """ActivityNet's files have a v_ that its labels lack."""
    return "v_" if preset == "activitynet" else ""


class Absent(UserError):
    """There is no such video."""


class Matcher:
    """Takes a name with or without its folders and extension, in any letter case.

    One of the two paths must be the end of the other: `day2/a` is never `day1/a`.
    """

    def __init__(self, names: Mapping[str, str], prefix: str = "") -> None:
        """`names` maps each path to the name to return. File names may have `prefix` or lack it."""
        self.names, self.prefix = names, prefix
        self.whole: dict[tuple[str, str], set[str]] = defaultdict(set)
        self.endings: dict[tuple[str, str], set[str]] = defaultdict(set)
        for path, name in names.items():
            for place, tail in enumerate(_tails(path)):
                for key in _keys(tail, prefix):
                    (self.endings if place else self.whole)[key].add(name)

    def match(self, written: str) -> str:
        for place, tail in enumerate(_tails(tidy(written).replace("\\", "/"))):
            for key in _keys(tail, self.prefix):
                found = self.whole.get(key) or (not place and self.endings.get(key))
                if found and len(found) > 1:
                    raise UserError(f"{written!r} could be {listing(sorted(found))}; write one")
                if found:
                    return next(iter(found))
        raise Absent(f"there is no video {written!r}")

    def get(self, written: str) -> str | None:
        try:
            return self.match(written)
        except UserError:
            return None

    def nearest(self, written: str) -> str:
        """A hint for a message. Among thousands of videos it is slow."""
        near = get_close_matches(bare(written), {bare(path) for path in self.names}, 1)
        return f" (the nearest is {near[0]!r})" if near else ""


class VideoFinder:
    """Matches the names in a dataset's files, and reports each bad one once."""

    def __init__(self, matcher: Matcher, exclude: Iterable[str], problems: Problems) -> None:
        self.matcher, self.problems = matcher, problems
        self.found: dict[str, str | None] = {}
        self.absent: dict[str, str] = {}  # as written, and where
        self.folders: dict[str, tuple[str, str]] = {}
        self.excluded = {matcher.get(written) or bare(written) for written in exclude}
        # An excluded video's file may be absent, and only its labels there.
        self.unused_exclusions = {bare(written) for written in exclude if not matcher.get(written)}

    def find(self, written: str, where: str) -> str | None:
        """The video's name, or None if it is excluded, absent or in error."""
        if written not in self.found:
            self.found[written] = None
            self.unused_exclusions.discard(bare(written))
            try:
                if bare(written) not in self.excluded:
                    name = self._match(written)
                    self.found[written] = None if name in self.excluded else name
            except Absent:
                self.absent[written] = where
            except UserError as error:
                self.problems.error(where, error)
        return self.found[written]

    def _match(self, written: str) -> str:
        name = self.matcher.match(written)
        for folder in written.replace("\\", "/").casefold().split("/")[-2:-1]:
            first, spelling = self.folders.setdefault(name, (folder, written))
            if folder != first:
                raise UserError(f"{written!r} and {spelling!r} both lead to the one video {name}")
        return name

    def report(self, missing: str) -> None:
        """Once every name has been looked for. `missing` is the setting split.missing."""
        for name in sorted(self.unused_exclusions):
            self.problems.error("split.exclude", f"there is no video {name!r}")
        absent = {
            bare(written): (written, where) for written, where in reversed(self.absent.items())
        }
        names = sorted(absent)
        if missing != "stop":
            fate = "scored as missed if in the test split" if missing == "miss" else "left out"
            self.problems.count(f"videos that are named but absent, {fate}", names)
        elif len(names) > MOST_NAMED:
            self.problems.error(
                absent[names[0]][1],
                f"{len(names)} videos are named but absent: {listing(names, 5)}"
                f"{self.matcher.nearest(names[0])}. Add them, or leave them out with "
                "`split: {missing: exclude}` in config.yaml",
            )
        else:
            for written, where in map(absent.__getitem__, names):
                self.problems.error(
                    where, f"there is no video {written!r}{self.matcher.nearest(written)}"
                )


def _tails(path: str) -> Iterator[str]:
    parts = path.split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))


def _keys(path: str, prefix: str) -> Iterator[tuple[str, str]]:
    """From the strictest way to compare two names to the loosest."""
    stem = bare(path)
    if stem != path:
        yield "file", path
    yield "bare", stem
    yield "folded", stem.casefold()
    if prefix:
        yield "unprefixed", stem.removeprefix(prefix)
    if stem.isascii() and stem.isdigit():  # spreadsheets drop leading zeros
        yield "number", stem.lstrip("0")
