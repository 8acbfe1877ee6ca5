"""Finding video files, naming them, and matching the names that people write to them."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from agt.pipeline.errors import UserError, listing
from agt.pipeline.problems import Problems
from agt.pipeline.tables.cells import tidy

VIDEO_ENDINGS = {
    ".264", ".3gp", ".asf", ".avi", ".dv", ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m2v",
    ".m4v", ".mj2", ".mjpeg", ".mjpg", ".mkv", ".mod", ".mov", ".mp4", ".mpeg", ".mpg", ".mts",
    ".mxf", ".ogv", ".qt", ".ts", ".vob", ".webm", ".wmv", ".y4m",
}  # fmt: skip


def find_files(folder: Path, endings: Collection[str]) -> dict[str, Path]:
    """Files at any depth, by their path inside the folder. Hidden ones are passed over."""
    found = {}
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        inside = Path(parent).relative_to(folder).parts
        for name in names:
            if not name.startswith(".") and name[name.rfind(".") :].lower() in endings:
                found[tidy("/".join((*inside, name)))] = Path(parent, name)
    return dict(sorted(found.items()))


def bare(name: str) -> str:
    """Without the ending of a video or an array. Other dots are part of the name."""
    stem, dot, ending = name.rpartition(".")
    return stem if stem and (dot + ending.lower() in VIDEO_ENDINGS or ending == "npy") else name


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """Each path's video name: its bare file name, or where that is shared, more of the path."""
    forms = {path: (bare(path).rpartition("/")[2], bare(path), path) for path in paths}
    uses = [Counter(form[level] for form in forms.values()) for level in range(3)]
    return {
        path: next((name for name, used in zip(form, uses, strict=True) if used[name] == 1), path)
        for path, form in forms.items()
    }


class Matcher:
    """Takes a name with or without its folders and extension, in any letter case."""

    def __init__(self, names: Mapping[str, str]) -> None:
        """`names` maps each path to the name that `match` returns for it."""
        self.names = names
        self.known: dict[tuple[str, str], set[str]] = defaultdict(set)
        for path, name in names.items():
            self.known["whole", path].add(name)
            self.known["whole", bare(path)].add(name)
            for tail in _tails(path):
                for key in _keys(tail):
                    self.known[key].add(name)
        self.suggested = 0

    def match(self, written: str) -> str:
        path = tidy(written).replace("\\", "/")
        for tail in _tails(path):
            for key in (("whole", tail), *_keys(tail)):
                found = self.known.get(key, ())
                if len(found) == 1:
                    return next(iter(found))
                if found:
                    raise UserError(f"{written!r} could be {listing(sorted(found))}; write one")
        self.suggested += 1  # looking for the nearest of thousands is slow
        near = get_close_matches(bare(path), self.names.values(), 1) if self.suggested < 9 else []
        hint = f" (the nearest is {near[0]!r})" if near else ""
        raise UserError(f"there is no video {written!r}{hint}")


class VideoFinder:
    """Matches the names in a dataset's files, and reports each bad one once."""

    def __init__(
        self, names: Mapping[str, str], exclude: Iterable[str], problems: Problems
    ) -> None:
        self.match, self.problems = cache(Matcher(names).match), problems
        self.refused: set[str] = set()
        self.folders: dict[str, tuple[str, str]] = {}
        self.excluded: set[str] = set()
        self.unused_exclusions: set[str] = set()
        for written in exclude:
            try:
                self.excluded.add(self.match(written))
            except UserError:  # its file may be absent, and only its labels there
                self.excluded.add(bare(written))
                self.unused_exclusions.add(bare(written))

    def find(self, written: str, where: str) -> str | None:
        """The video's name, or None if it is excluded or in error."""
        if written in self.refused:
            return None
        if self.excluded and bare(written) in self.excluded:
            self.unused_exclusions.discard(bare(written))
            return None
        try:
            name = self.match(written)
            for folder in written.replace("\\", "/").casefold().split("/")[-2:-1]:
                first, spelling = self.folders.setdefault(name, (folder, written))
                if folder != first:
                    raise UserError(
                        f"{written!r} and {spelling!r} both lead to the one video {name}"
                    )
        except UserError as error:
            self.refused.add(written)
            self.problems.error(where, error)
            return None
        return None if name in self.excluded else name


def _tails(path: str) -> Iterator[str]:
    parts = path.split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))


def _keys(path: str) -> Iterator[tuple[str, str]]:
    """From the strictest way to compare two names to the loosest."""
    stem = bare(path)
    if stem != path:
        yield "file", path
    yield "bare", stem
    yield "folded", stem.casefold()
    if stem.isascii() and stem.isdigit():  # spreadsheets drop leading zeros
        yield "number", stem.lstrip("0")
