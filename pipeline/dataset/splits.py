"""A split for datasets that give none, in which adding a video moves no other."""

from pathlib import Path

from agt.pipeline.digests import digest
from agt.pipeline.files import read_json, write_json
from agt.pipeline.settings.schema import Split


def pins_file(dataset: str) -> Path:
    return Path("results", dataset, "pinned-split.json")


def stable_split(groups: set[str], shares: Split, pins: Path | None) -> dict[str, str]:
    """Each group's split, from its name alone.

    With few groups, chance can leave a split empty. One group is then moved into it, and that
    is recorded at `pins`, so that it stays there when more arrive.
    """
    draws = {group: int(digest(group), 16) / 2**64 for group in groups}
    bounds = {"test": shares.test, "validation": shares.test + shares.validation, "train": 1.0}
    splits = {
        group: next(split for split, bound in bounds.items() if draw <= bound)
        for group, draw in draws.items()
    }
    recorded = read_json(pins) if pins and pins.exists() else {}
    pinned = recorded.setdefault(f"test {shares.test}, validation {shares.validation}", {})
    splits |= {group: split for group, split in pinned.items() if group in groups}
    for split in ("train", "test", "validation")[: 3 if shares.validation else 2]:
        taken = list(splits.values())
        spare = [group for group in groups if taken.count(splits[group]) > 1]
        if split not in taken and spare:
            moved = min(spare, key=lambda group: abs(draws[group] - bounds[split]))
            splits[moved] = pinned[moved] = split
            if pins:
                write_json(pins, recorded)
    return splits
