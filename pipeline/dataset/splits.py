"""Splits that agt makes: one in which adding a video moves no other, and cross-validation's."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from agt.pipeline.dataset.names import bare, shortest_endings
from agt.pipeline.dataset.videos import Video
from agt.pipeline.digests import digest
from agt.pipeline.errors import UserError
from agt.pipeline.files import read_json, write_json
from agt.pipeline.settings.schema import Split


def pins_file(dataset: str) -> Path:
    return Path("results", dataset, "pinned-split.json")


def group_keys(videos: list[Video]) -> dict[str, str]:
    """Each video's group, else its scene, else as little of its path as tells it from the others.

    So moving all the files into a folder changes no key.
    """
    endings = shortest_endings({bare(video.place) for video in videos})
    return {v.name: v.group or v.subjects.get("scene") or endings[bare(v.place)] for v in videos}


def make_split(videos: list[Video], shares: Split, pins: Path | None) -> None:
    keys, recorded = group_keys(videos), read_json(pins) if pins and pins.exists() else {}
    before = digest(recorded)
    # A namesake in another folder lengthens a video's key, so the first key is remembered.
    for video in videos:
        if "/" in video.place and not (video.group or video.subjects):
            keys[video.name] = recorded.setdefault("keys", {}).setdefault(
                video.place, keys[video.name]
            )
    pinned = recorded.get(name := f"test {shares.test}, validation {shares.validation}", {})
    splits = stable_split(set(keys.values()), shares, pinned)
    recorded |= {name: pinned} if pinned else {}
    if pins and digest(recorded) != before:
        write_json(pins, recorded)
    for video in videos:
        video.split = splits[keys[video.name]]


def stable_split(groups: set[str], shares: Split, pinned: dict[str, str]) -> dict[str, str]:
    """Each group's split, from its name alone.

    With few groups, chance can leave a split empty. One group is then moved into it, and that
    is added to `pinned`, so that it stays there when more arrive.
    """
    draws = {group: int(digest(group), 16) / 2**64 for group in groups}
    bounds = {"test": shares.test, "validation": shares.test + shares.validation, "train": 1.0}
    splits = {
        group: pinned.get(group) or next(split for split, bound in bounds.items() if draw <= bound)
        for group, draw in draws.items()
    }
    for split in ("train", "test", "validation")[: 3 if shares.validation else 2]:
        sizes = Counter(splits.values())
        if not sizes[split] and (spare := [group for group in groups if sizes[splits[group]] > 1]):
            moved = min(spare, key=lambda group: abs(draws[group] - bounds[split]))
            splits[moved] = pinned[moved] = split
    return splits


def assign_folds(groups: Mapping[str, str], folds: int | Literal["group"]) -> list[set[str]]:
    """Each fold's videos, given each video's group. No label has a say in it."""
    members = defaultdict(set)
    for video, group in groups.items():
        members[group].add(video)
    if len(members) < 2:
        raise UserError("Cross-validation needs labelled videos of at least two groups.")
    if folds == "group" or len(members) <= folds:
        return [members[group] for group in sorted(members)]
    chosen: list[set[str]] = [set() for _ in range(folds)]
    for group in sorted(members, key=lambda group: (-len(members[group]), digest(group))):
        min(chosen, key=len).update(members[group])
    return chosen
