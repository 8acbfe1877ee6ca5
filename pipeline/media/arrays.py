"""Features that were made elsewhere: the files that hold them, and what is known of each."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

HDF5_ENDINGS = {".h5", ".hdf5"}
ARRAY_ENDINGS = {".npy", ".npz", ".pt", ".pth"} | HDF5_ENDINGS


@dataclass(frozen=True)
class ArrayFile:
    name: str  # of its video
    path: Path
    key: str | None = None  # the video's entry, in an HDF5 file that holds many
    duration: float | None = None
    span: tuple[float, float] | None = None  # stride and window in seconds; else rows tile it

    @property
    def reading(self) -> dict[str, Any]:
        return {"key": self.key, "duration": self.duration, "span": self.span}

    def __str__(self) -> str:
        return f"{self.path}, {self.key}" if self.key else str(self.path)


class ArrayShape(NamedTuple):
    rows: int
    width: int
