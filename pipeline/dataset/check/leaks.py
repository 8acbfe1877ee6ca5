"""Checking that each split has labels, and that nothing is in two of them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from agt.pipeline.dataset.load import SPLITS, Dataset
from agt.pipeline.dataset.videos import Video
from agt.pipeline.errors import UserError, listing
from agt.pipeline.segments import cut
from agt.pipeline.settings.schema import Settings


def check_splits(dataset: Dataset, settings: Settings, fold: bool = False) -> None:
    """A fold may test on videos with no actions, such as a control animal's."""
    problems, actions = dataset.problems, dataset.labels[~dataset.labels["ignore"]]
    actions = cut(actions, {v.name: v.labelled for v in dataset.videos if v.labelled is not None})
    every = set(actions["label"].unique())
    for split in SPLITS:
        names = [video.name for video in dataset.split(split)]
        if classes := set(actions["label"][actions["video"].isin(names)].unique()):
            problems.count(f"classes missing from the {split} split", sorted(every - classes))
        elif {"train": True, "validation": names, "test": not fold}[split] and not problems.errors:
            problems.error(
                dataset.folder,
                f"the {split} split has no labelled video. Add videos, or choose the splits in "
                "videos.csv (video,split)",
            )
    videos = [video for video in dataset.videos if video.split in SPLITS and not video.absent]
    _check_groups(dataset, videos, settings.split.shared_groups)
    _check_copies(dataset, videos)


def _check_groups(dataset: Dataset, videos: list[Video], allowed: bool) -> None:
    members: dict[str, dict[str, list[Video]]] = defaultdict(lambda: defaultdict(list))
    for video in videos:
        named = (
            video.subjects
            if video.group in video.subjects.values()
            else {"group": video.group} | video.subjects
        )
        for column, name in named.items():
            if name:
                members[column][name].append(video)
    for column, groups in members.items():
        spellings: dict[str, str] = {}
        for name in groups:
            if (first := spellings.setdefault("".join(name.casefold().split()), name)) != name:
                dataset.problems.error(
                    "videos.csv",
                    f"the {column} {name!r} differs only by case or spacing from {first!r}. Spell "
                    "them alike, or give them different names",
                )
        shared = [name for name, own in groups.items() if len({v.split for v in own}) > 1]
        if allowed or dataset.published:
            dataset.problems.count(f"each {column} with videos in more than one split", shared)
        elif shared:
            dataset.problems.error(
                "videos.csv",
                f"each of these has videos in more than one split, which inflates the scores: "
                f"{column} {listing(shared, 5)}. Keep each in one split (agt's own splits keep "
                "each value of the column `group` together), or set split.shared_groups: true",
            )


def _check_copies(dataset: Dataset, videos: list[Video]) -> None:
    """Only files that look alike at a glance are read whole."""
    alike = defaultdict(list)
    for video in videos:
        with suppress(UserError):  # it is named as unreadable
            files: list = list(video.arrays.values()) or [video.source]
            prints = [video.facts.fingerprint(file) for file in files]
            parts = tuple(array.key for array in video.arrays.values())
            alike[parts, *(one.size for one in prints)].append((video, prints))
    for group in _regrouped(alike.values()):
        earlier: dict[tuple, list[Video]] = defaultdict(list)
        for video, prints in group:
            copies = earlier[tuple(one.content for one in prints)]
            leaks = (one for one in copies if one.split != video.split and _same_view(one, video))
            other = next(leaks, None)
            copies.append(video)
            if other:
                said = f"it is for {video.split}, and the same as {other.path}, for {other.split}"
                if dataset.published:
                    dataset.problems.notes.append(f"{video.path}: {said}")
                else:
                    dataset.problems.error(
                        video.path, f"{said}. Delete one, or leave it out with split.exclude"
                    )


def _regrouped(groups: Iterable[list]) -> Iterator[list]:
    """Of files of one size, those that also agree in a few blocks and are in several splits."""
    for group in groups:
        alike = defaultdict(list)
        for video, prints in group if len(group) > 1 else ():
            alike[tuple(one.quick for one in prints)].append((video, prints))
        yield from (one for one in alike.values() if len({video.split for video, _ in one}) > 1)


def _same_view(a: Video, b: Video) -> bool:
    """Whether over half of the smaller crop is in the other."""
    if not (a.crop and b.crop):
        return True
    (x, y, width, height), (u, v, across, down) = a.crop, b.crop
    sides = min(x + width, u + across) - max(x, u), min(y + height, v + down) - max(y, v)
    return min(sides) > 0 and 2 * sides[0] * sides[1] > min(width * height, across * down)
