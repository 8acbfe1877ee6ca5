"""The feature recipe: everything that decides the values in one stream's shards."""

from dataclasses import dataclass, field, fields
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import av

from agt.pipeline.digests import code_digest, digest, file_digest
from agt.pipeline.errors import UserError
from agt.pipeline.settings.features import NAMED_WEIGHTS, Features

CHUNK = 8  # sampled frames in a row's span
LIBRARIES = ("av", "numpy", "opencv-contrib-python-headless", "openvino", "pytorchvideo", "torch")
HOP = 4  # sampled frames from one row to the next


@dataclass(frozen=True)
class FeatureRecipe:
    stream: str
    backbone: str
    weights: str  # one of NAMED_WEIGHTS, or the digest of the user's file
    size: int
    precision: str
    continuous: bool
    fps: float | None
    frame_step: int | None
    fit: str
    flow: str | None
    weights_path: str | None = field(default=None, compare=False)
    calibration: dict[str, Any] | None = None  # for int8, once it has been measured

    def plain(self) -> dict[str, Any]:
        """What shards and checkpoints record: the weights' identity, not where they lay.

        A field is left out while it has its default, so adding one changes no existing key.
        """
        values = {one.name: (getattr(self, one.name), one.default) for one in fields(self)}
        del values["weights_path"]
        recorded = {name: value for name, (value, default) in values.items() if value != default}
        return recorded | {"calibration": self.calibration}

    @property
    def key(self) -> str:
        """The same for all features made by these settings, before and after calibration."""
        return digest(self.plain() | {"calibration": None})


def feature_recipes(features: Features) -> list[FeatureRecipe]:
    """One recipe for each stream, RGB first."""
    recipes = []
    for stream in sorted(features.streams, reverse=True):
        given = features.weights
        weights, path = (given if isinstance(given, str) else given[stream]), None
        if weights not in NAMED_WEIGHTS:
            path = Path(weights).expanduser().resolve()
            if not path.is_file():
                raise UserError(
                    f"features.weights: there is no file {weights}. Give kinetics, imagenet, "
                    "or a checkpoint for each stream: {rgb: PATH, flow: PATH}."
                )
            weights = file_digest(path)
        recipes.append(
            FeatureRecipe(
                stream=stream,
                weights=weights,
                weights_path=str(path) if path else None,
                fps=None if features.frame_step else features.fps,
                flow=features.flow if stream == "flow" else None,
                **features.model_dump(
                    include={"backbone", "size", "precision", "continuous", "frame_step", "fit"}
                ),
            )
        )
    return recipes


@cache
def extraction_code() -> str:
    """A digest of all that could change a shard's values. Whether it did is found by trying."""
    sources = "extract/**/*.py", "pipeline/media/containers.py", "pipeline/features/recipe.py"
    return digest(code_digest(*sources), list(map(version, LIBRARIES)), av.library_versions)
