"""Where shards are kept, and which of them the present code is known to stand by.

Each version of the extraction code has an index, which lists the shard for each file's content.
A shard enters it when that code has made it, or has computed some of its rows again and got the
same values. So an upgrade leaves every shard where it is, for older releases too.
"""

import json
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from agt.pipeline.digests import digest
from agt.pipeline.features.fingerprints import Fingerprint
from agt.pipeline.features.shards import REPLACED, copy_shard, located, read_info
from agt.pipeline.files import atomic_write


@dataclass(frozen=True)
class ShardStore:
    """One feature source's shards. It does not see what other processes add later."""

    root: Path
    name: str  # of the folder that new shards go to
    code: str  # a digest of the code and libraries that compute them
    family: str  # how the names of all the folders of the same recipe start

    @classmethod
    def of_dataset(cls, root: Path, stream: str, key: str, code: str) -> ShardStore:
        return cls(root, f"{stream}-{key}-{code}", code, f"{stream}-{key}-")

    @property
    def folder(self) -> Path:
        return self.root / self.name

    def find(self, content: Fingerprint) -> str | None:
        """The shard that is known to be right, if there is one."""
        known = self._index and self._index.get(content.quick)
        name = known.get(content.full) if known else None
        return self._places.get(name) if name else None

    def candidates(self, content: Fingerprint) -> list[Path]:
        """Shards that other code made from this file. Release 0.1 knew only the quick digest."""
        digests = dict.fromkeys((content.full, content.quick))
        return [shard for one in digests for shard in self._by_content.get(one, [])]

    def shards(self) -> list[Path]:
        """All of this recipe's, whichever code made them."""
        return list(map(Path, self._places.values()))

    def new_shard(self, video: str, content: Fingerprint) -> Path:
        return self.folder / f"{safe_name(video)}.{content.full}.{self.code[:8]}.parquet"

    def record(self, content: Fingerprint, shard: Path) -> None:
        """Vouch for a shard. If a kill prevents this, the shard is checked on the next run."""
        self._index_file.parent.mkdir(parents=True, exist_ok=True)
        entry = json.dumps([content.quick, content.full, _entry(shard)])
        with FileLock(self._index_file.with_suffix(".lock")), self._index_file.open("a") as file:
            file.write(f"\n{entry}")  # the break comes first, to end a line that a full disk cut
        self._index[content.quick][content.full] = _entry(shard)
        self._places[_entry(shard)] = shard.as_posix()

    def make_way(self, shards: Iterable[Path]) -> None:
        """Set aside the shards that these new ones replace."""
        set_aside_replaced(self.folder, shards)

    @property
    def _index_file(self) -> Path:
        return self.root / "_index" / f"{self.family}{self.code}.jsonl"

    @cached_property
    def _index(self) -> dict[str, dict[str, str]]:
        index: dict[str, dict[str, str]] = defaultdict(dict)
        for line in self._index_file.read_text().split("\n") if self._index_file.exists() else []:
            with suppress(ValueError):
                quick, full, name = json.loads(line)
                index[quick][full] = name
        return index

    @cached_property
    def _places(self) -> dict[str, str]:
        """Each shard's path as it was made, by its entry in an index. As text, for speed."""
        return {
            f"{folder.name}/{name}": f"{folder.as_posix()}/{name}"
            for folder in sorted(self.root.glob(f"{self.family}*/"))
            for place in ((folder / REPLACED).as_posix(), folder.as_posix())
            for name in (sorted(os.listdir(place)) if Path(place).is_dir() else [])  # noqa: PTH208
            if name.endswith(".parquet")
        }

    @cached_property
    def _by_content(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for shard in self.shards():
            found[shard.name.split(".")[1]].append(shard)
        return found


def set_aside_replaced(folder: Path, current: Iterable[Path]) -> None:
    """Leave one shard for each video in view. Those of earlier files are kept, in a subfolder."""
    names = {shard.name.split(".")[0]: shard.name for shard in current}
    for path in list(folder.glob("*.parquet")):
        if names.get(path.name.split(".")[0], path.name) != path.name:
            (folder / REPLACED).mkdir(exist_ok=True)
            path.replace(folder / REPLACED / path.name)


def gather(shards: Mapping[str, Path], folder: Path) -> dict[str, Path]:
    """Make the folder show these shards, each under its video's present name."""
    shown = {}
    for video, shard in shards.items():
        shown[video] = path = folder / f"{safe_name(video)}.{shard.name.partition('.')[2]}"
        if path.exists():
            continue
        if read_info(shard).video != video:
            copy_shard(shard, path, video)
            continue
        with atomic_write(path) as partial:
            try:
                partial.hardlink_to(located(shard))
            except OSError:  # a memory stick's file system has no links
                shutil.copyfile(located(shard), partial)
    set_aside_replaced(folder, shown.values())
    return shown


def own_folder(shards: Mapping[str, Path]) -> Path | None:
    """The folder that shows these shards and no others, under the videos' names, if one does."""
    folder = next(iter(shards.values())).parent
    named = all(shard.name.startswith(f"{safe_name(video)}.") for video, shard in shards.items())
    return folder if named and set(folder.glob("*.parquet")) == set(shards.values()) else None


def _entry(shard: Path) -> str:
    return f"{shard.parent.name}/{shard.name}"


def safe_name(video: str) -> str:
    """Safe on any file system, and different for any other name."""
    readable = re.sub(r"[^A-Za-z0-9_-]+", "-", video).lstrip("_-")[:80]
    return f"{readable or 'video'}-{digest(video)[:10]}"
