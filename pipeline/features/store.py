"""Where shards lie: a folder for each stream, and in it a file named for each video's content."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

from agt.pipeline.digests import digest

CALIBRATION = "_calibration.json"  # Parquet readers pass over names that start with _
REPLACED = "_replaced"


class StreamFolder(NamedTuple):
    """The name of a stream's folder in a dataset's results."""

    stream: str
    settings: str  # a digest, as `code` is
    code: str

    @classmethod
    def of(cls, folder: Path) -> Self:
        return cls(*folder.name.split("-"))

    def under(self, store: Path) -> Path:
        return store / "-".join(self)


def shard_name(video: str, fingerprint: str) -> str:
    """Safe on any file system, and different for any other name or content."""
    readable = re.sub(r"[^A-Za-z0-9_-]+", "-", video).lstrip("_-")[:80]
    return f"{readable or 'video'}-{digest(video)[:10]}.{fingerprint}.parquet"


def set_aside_replaced(folder: Path, current: Iterable[str]) -> None:
    """Leave one shard for each video in view. Those of earlier files are kept, in a subfolder."""
    names = {name.split(".")[0]: name for name in current}
    for path in list(folder.glob("*.parquet")):
        if names.get(path.name.split(".")[0], path.name) != path.name:
            (folder / REPLACED).mkdir(exist_ok=True)
            path.replace(folder / REPLACED / path.name)
