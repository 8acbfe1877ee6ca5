"""What every reader of labels returns."""

from dataclasses import dataclass, field
from typing import NamedTuple

from agt.pipeline.dataset.video_list import Listed

# With `ignore`, the label of a stretch that a file says nobody labelled.
UNLABELLED = ""


class Label(NamedTuple):
    video: str  # as the file spells it
    start: float
    end: float
    label: str
    where: str  # file and row, for messages
    ignore: bool = False  # a stretch that the benchmark calls ambiguous
    # Set where the times run on from earlier videos: the recording, and its length in seconds.
    observation: tuple[str, float] | None = None


@dataclass
class LabelSet:
    labels: list[Label] = field(default_factory=list)
    videos: list[Listed] = field(default_factory=list)
    published: bool = False  # a benchmark's labels, whose flaws are counted and never fatal
    validation_as: str | None = None  # the split that the file's validation videos became

    def extend(self, other: "LabelSet") -> None:
        self.labels += other.labels
        self.videos += other.videos
        self.published |= other.published
        self.validation_as = self.validation_as or other.validation_as
