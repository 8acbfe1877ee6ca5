"""Knowing users' files by their content, without reading an unchanged file twice."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from agt.pipeline.digests import code_digest, digest, file_digest, file_state, sampled_digest
from agt.pipeline.errors import UserError
from agt.pipeline.files import read_json, write_json
from agt.pipeline.media.arrays import ArrayFile
from agt.pipeline.media.containers import Header, VideoFile, read_header


class FileFacts:
    """What has been worked out about each file, kept at `memory` until the file changes."""

    def __init__(self, memory: Path | None = None) -> None:
        self.memory = memory
        self.stored = self._read()
        self.current: dict[str, dict[str, Any]] = {}  # of the files that this process has seen

    def get(self, path: Path, name: str, compute: Callable[[Path], Any]) -> Any:
        """The fact must be something that JSON can hold."""
        if (facts := self.current.get(key := str(path))) is None:
            state, known = file_state(path), self.stored.get(key, {})
            facts = self.current[key] = (
                {**known} if known.get("state") == state else {"state": state}
            )
        if name not in facts:
            facts[name] = compute(path)
        return facts[name]

    def read(self, path: Path, name: str, reader: Callable[[Path], Any]) -> Any:
        """A fact that other code, or another FFmpeg, might read differently."""
        return self.get(path, f"{name} {_readers()}", reader)

    def fingerprint(self, file: VideoFile | ArrayFile) -> Fingerprint:
        return Fingerprint(self, file.path, file.reading)

    def video_fingerprint(self, video: VideoFile) -> Fingerprint:
        """For a video outside a dataset. Its rate counts only if its frames have no times."""
        try:
            header = Header(*self.read(video.path, "header", read_header)).at(video.fps)
        except UserError:  # extraction names it, once the others are done
            return self.fingerprint(video)
        return self.fingerprint(replace(video, fps=None if header.frames is None else header.fps))

    def save(self) -> None:
        learned = {key: one for key, one in self.current.items() if one != self.stored.get(key)}
        if self.memory and learned:
            self.memory.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.memory.with_suffix(".lock")):  # other jobs learn about other files
                self.stored = self._read()
                for key, facts in learned.items():
                    known = self.stored.get(key, {})
                    same = known.get("state") == facts["state"]
                    facts |= known | facts if same else {}
                    self.stored[key] = {**facts}
                write_json(self.memory, self.stored, indent=None)

    def _read(self) -> dict[str, dict[str, Any]]:
        return read_json(self.memory) if self.memory and self.memory.exists() else {}


@dataclass(frozen=True)
class Fingerprint:
    """What a shard is made from: a file's bytes, and how they are read. Not the file's name."""

    facts: FileFacts
    path: Path
    reading: Mapping[str, Any] = field(default_factory=dict)  # such as a rate that the user gave

    @property
    def size(self) -> int:
        return self.facts.get(self.path, "size", lambda one: one.is_file() and one.stat().st_size)

    @property
    def quick(self) -> str:
        """Of a few blocks. Where it matches no shard, the rest of the file need not be read."""
        return self.facts.get(self.path, "sampled", sampled_digest)

    @property
    def content(self) -> str:
        return self.facts.get(self.path, "content", file_digest)

    @property
    def full(self) -> str:
        given = {name: value for name, value in self.reading.items() if value is not None}
        return digest(self.content, given) if given else self.content


@cache
def _readers() -> str:
    return digest(code_digest("pipeline/media/*.py", "extract/arrays.py"), version("av"))[:8]
