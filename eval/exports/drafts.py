"""What the files for correcting have in common: a video's events, and two marks.

`Mark` says whether the events have changed, and outlives saving in the tool. The seal says whether
any byte has, and so whether the file can be written over.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd
import xxhash

from agt.pipeline.dataset.names import VIDEO_ENDINGS, bare
from agt.pipeline.dataset.readers.drafts import Events, Mark, events_digest
from agt.pipeline.errors import UserError
from agt.pipeline.files import atomic_write
from agt.pipeline.media.containers import Header, read_header
from agt.pipeline.tables.cells import tidy

BLANK_SEAL = "agt-seal-" + "0" * 16


@dataclass(frozen=True)
class Recording:
    name: str
    file: Path
    duration: float | None
    events: pd.DataFrame  # in order of time

    @cached_property
    def header(self) -> Header | None:
        """None for features, or a video that is not at hand."""
        with suppress(UserError):
            return read_header(self.file) if self.file.suffix.lower() in VIDEO_ENDINGS else None
        return None

    @property
    def length(self) -> float:
        known = self.duration or (self.header and self.header.duration)
        return float(known or max(self.events["end"], default=0.0))

    def milliseconds(self) -> list[tuple[int, int, str, float]]:
        """Each event's start, end, label and score. The tools hold no event of no length."""
        columns = (self.events[name].tolist() for name in ("start", "end", "label", "score"))
        return [
            (round(start * 1000), max(round(end * 1000), round(start * 1000) + 1), label, score)
            for start, end, label, score in zip(*columns, strict=True)
        ]

    def mark(self, events: Events) -> str:
        path = tidy(self.file.as_posix())
        same = any(f"/{form}".endswith(f"/{self.name}") for form in (path, bare(path)))
        return str(Mark(events_digest(events), "" if same else self.name))


def write_sealed(path: Path, content: bytes) -> None:
    """`content` holds BLANK_SEAL, which becomes a digest of all of it."""
    with atomic_write(path) as partial:
        partial.write_bytes(_sealed(content))


def is_sealed(path: Path) -> bool:
    content = path.read_bytes()
    blank, count = re.subn(rb"agt-seal-[0-9a-f]{16}", BLANK_SEAL.encode(), content, count=1)
    return bool(count) and _sealed(blank) == content


def _sealed(content: bytes) -> bytes:
    seal = f"agt-seal-{xxhash.xxh3_64_hexdigest(content)}"
    return content.replace(BLANK_SEAL.encode(), seal.encode(), 1)
