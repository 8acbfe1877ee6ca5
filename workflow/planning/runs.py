"""A run's name, which is its folder under results/."""

import re
from pathlib import Path
from typing import NamedTuple, Self

from agt.pipeline.errors import UserError

CROSS_VALIDATION = "cross-validation"
RUN_NAME = r"[^/.][^/]*(/[^/.][^/]*){0,4}"
FOLDED = rf"{RUN_NAME}/{CROSS_VALIDATION}"
SINGLE = rf"{RUN_NAME}(?<!/{CROSS_VALIDATION})"


class Run(NamedTuple):
    """DATASET[/EXPERIMENT[/MEMBER]][/cross-validation[/fold-N]]"""

    dataset: str
    experiment: str | None
    member: str | None
    folded: bool
    fold: int | None

    @classmethod
    def named(cls, name: str) -> Self:
        single = rf"(?:/(?!{CROSS_VALIDATION}(?:/|$))([^/]+))?"
        form = rf"([^/]+){single}{single}(/{CROSS_VALIDATION}(?:/fold-([1-9]\d*))?)?"
        if not (parts := re.fullmatch(form, name)):
            raise UserError(f"results/{name} is not the folder of a run. See docs/workflow.md.")
        return cls(parts[1], parts[2], parts[3], bool(parts[4]), int(parts[5] or 0) or None)

    @property
    def data(self) -> Path:
        return Path("data", self.dataset)

    @property
    def store(self) -> Path:
        """The shards, which all of a dataset's runs share."""
        return Path("results", self.dataset, "features")
