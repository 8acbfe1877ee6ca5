"""A part of a video's picture."""

import re
from typing import Any, NamedTuple


class Crop(NamedTuple):
    """In pixels as a player shows them, from the top left."""

    x: int
    y: int
    width: int
    height: int

    def __str__(self) -> str:
        return ",".join(map(str, self))


def parse_crop(given: Any) -> Crop:
    """From four whole numbers, as a list or as text."""
    parts = re.split(r"\s*[,;\s]\s*", given.strip("()[] ")) if isinstance(given, str) else given
    numbers = [str(part) for part in parts] if isinstance(parts, list | tuple) else []
    if len(numbers) != 4 or not all(map(str.isdecimal, numbers)) or min(map(int, numbers[2:])) < 2:
        raise ValueError("a crop is X,Y,W,H in whole pixels, such as 0,40,320,240")
    return Crop(*map(int, numbers))
