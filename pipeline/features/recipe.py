"""The feature recipe: everything that decides the values in one feature source's shards."""

import re
from dataclasses import dataclass, field, fields
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import av

from agt.pipeline.digests import code_digest, digest, file_digest
from agt.pipeline.errors import UserError
from agt.pipeline.features.backbones import BACKBONES, Backbone, FlowInput
from agt.pipeline.features.hub_backbones import hub_entry, identify
from agt.pipeline.settings.features import Features, Stream

LIBRARIES = (
    "av",
    "numpy",
    "opencv-contrib-python-headless",
    "openvino",
    "pytorchvideo",
    "torch",
    "transformers",
)


@dataclass(frozen=True)
class FeatureRecipe:
    stream: str
    backbone: str
    weights: str  # a name in the table, a hub's NAME@COMMIT, or the digest of the user's files
    size: int
    precision: str
    continuous: bool
    fps: float | None
    frame_step: int | None
    fit: str
    flow: str | None
    weights_path: str | None = field(default=None, compare=False)
    calibration: dict[str, Any] | None = None  # for int8, once it has been measured

    @property
    def entry(self) -> Backbone:
        return BACKBONES.get(self.backbone) or hub_entry(self.weights, self.weights_path)

    @property
    def flow_input(self) -> FlowInput | None:
        return self.entry.flow if self.stream == "flow" else None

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
        """The same for all features that can stand for each other, calibrated yet or not."""
        precision = "float32" if self.precision == "auto" else self.precision
        return digest(self.plain() | {"calibration": None, "precision": precision})


def feature_recipes(features: Features) -> list[FeatureRecipe]:
    """One recipe for each source, in the order in which they are joined: each one's RGB first."""
    recipes = []
    for backbone in features.backbones:
        for stream in sorted(features.streams, reverse=True):
            entry = BACKBONES.get(backbone)
            if stream not in (entry.streams if entry else ("rgb",)):
                continue
            source: dict[str, Any] = {"backbone": backbone} | _weights(features, backbone, stream)
            entry = entry or hub_entry(source["weights"], source.get("weights_path"))
            recipe = FeatureRecipe(
                stream=stream,
                **source,
                size=features.size or entry.size,
                precision=features.precision if entry.learned else "float32",
                continuous=features.continuous and entry.i3d,
                fps=None if features.frame_step else features.fps,
                frame_step=features.frame_step,
                fit=features.fit,
                flow=features.flow if stream == "flow" else None,
            )
            recipes.append(recipe)
    return list(dict.fromkeys(recipes))  # two `hf:` names may be of one model


def source_names(recipes: list[FeatureRecipe]) -> list[str]:
    """`rgb` and `flow`, or with several backbones, names such as `i3d_r50-rgb`."""
    backbones = [
        one.backbone
        if one.backbone in BACKBONES
        else re.sub(r"[^A-Za-z0-9_]+", "_", f"{one.backbone}_{one.weights[-6:]}")
        for one in recipes
    ]
    if len(set(backbones)) == 1:
        return [one.stream for one in recipes]
    return [f"{name}-{one.stream}" for name, one in zip(backbones, recipes, strict=True)]


def _weights(features: Features, backbone: str, stream: Stream) -> dict[str, Any]:
    if backbone.startswith("hf:"):
        return identify(backbone.removeprefix("hf:"))
    entry, given = BACKBONES[backbone], features.weights
    if not entry.i3d:
        return {"weights": next(iter(entry.weights))}
    weights = given if isinstance(given, str) else given[stream]
    if weights in entry.weights:
        return {"weights": weights}
    path = Path(weights).expanduser().resolve()
    if not path.is_file():
        raise UserError(
            f"features.weights: there is no file {weights}. Give {' or '.join(entry.weights)}, "
            "or a checkpoint for each stream: {rgb: PATH, flow: PATH}."
        )
    return {"weights": file_digest(path), "weights_path": str(path)}


@cache
def extraction_code() -> str:
    """A digest of all that could change a shard's values. Whether it did is found by trying."""
    sources = (
        "extract/**/*.py",
        "pipeline/media/*.py",
        *(f"pipeline/features/{name}.py" for name in ("*backbones", "recipe", "shards")),
    )
    return digest(code_digest(*sources), list(map(version, LIBRARIES)), av.library_versions)
