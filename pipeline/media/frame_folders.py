"""A video that is kept as a folder of numbered pictures."""

import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from agt.pipeline.errors import UserError, listing

PICTURE_ENDINGS = ("bmp", "jpeg", "jpg", "pgm", "png", "ppm", "tif", "tiff", "webp")
NUMBERED = re.compile(rf"(?!\.)(.*?)(\d+)(\D*\.(?:{'|'.join(PICTURE_ENDINGS)}))", re.IGNORECASE)
FLOW = re.compile(r"flow_[xy]_")  # which action recognition toolkits keep beside the frames


def holds_frames(names: Iterable[str]) -> bool:
    return sum(bool(NUMBERED.fullmatch(name)) for name in names) > 1


def frame_files(folder: Path) -> list[Path]:
    """In the order of their numbers, which must be evenly spaced."""
    series: dict[str, dict[int, Path]] = {}
    for path in folder.iterdir():
        if (parts := NUMBERED.fullmatch(path.name)) and not FLOW.match(path.name):
            frames = series.setdefault(f"{parts[1]}N{parts[3].lower()}", {})
            if frames.setdefault(int(parts[2]), path) != path:
                raise UserError(f"it has two frames numbered {int(parts[2])}")
    if len(series) != 1:
        raise UserError(
            f"it must hold one series of numbered pictures, not {len(series)} "
            f"({listing(sorted(series), 3)})"
        )
    (frames,) = series.values()
    numbers = sorted(frames)
    steps = [after - before for before, after in pairwise(numbers)]
    if len(set(steps)) > 1:
        gap = next(place for place, step in enumerate(steps) if step > min(steps))
        raise UserError(
            f"frames are missing after {frames[numbers[gap]].name}, so the times of the later "
            "ones are unknown"
        )
    return [frames[number] for number in numbers]
