"""The settings for features: those that agt extracts, and those that it imports."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from agt.pipeline.features.backbones import BACKBONES
from agt.pipeline.features.modes import MODES
from agt.pipeline.media.crops import Crop, parse_crop
from agt.pipeline.settings.section import OneOrMore, Section

Stream = Literal["rgb", "flow"]


class Features(Section):
    mode: Literal["i3d", "fast", "accurate"] = "i3d"
    backbone: str | tuple[str, ...] = "i3d_r50"
    weights: str | dict[Stream, str] = "kinetics"
    streams: Annotated[tuple[Stream, ...], OneOrMore, Field(min_length=1)] = ("rgb", "flow")
    size: Annotated[int, Field(ge=32, le=1024)] | None = None
    precision: Literal["auto", "float32", "bfloat16", "int8"] = "auto"
    continuous: bool = False
    fps: Annotated[float, Field(gt=0, le=1000)] = 7.5
    frame_step: PositiveInt | None = None
    fit: Literal["stretch", "crop"] = "stretch"
    flow: Literal["dis", "tvl1"] = "dis"
    crop: Annotated[Crop, BeforeValidator(parse_crop)] | None = None

    @property
    def backbones(self) -> tuple[str, ...]:
        return (self.backbone,) if isinstance(self.backbone, str) else self.backbone

    @model_validator(mode="before")
    @classmethod
    def _over_the_mode(cls, given: Any) -> Any:
        return MODES.get(str(given.get("mode")), {}) | given if isinstance(given, dict) else given

    @model_validator(mode="before")
    @classmethod
    def _paths_in_stream_order(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("weights"), list | tuple):
            streams = cls(streams=given.get("streams", ("rgb", "flow"))).streams
            if len(streams) != len(given["weights"]):
                raise ValueError("weights must list one path for each stream")
            return given | {"weights": dict(zip(streams, given["weights"], strict=True))}
        return given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.streams)) < len(self.streams):
            raise ValueError("streams names a stream twice")
        if isinstance(self.weights, dict) and not set(self.streams) <= set(self.weights):
            raise ValueError("weights needs a path for each stream: {rgb: PATH, flow: PATH}")
        if not self.backbones or len(set(self.backbones)) < len(self.backbones):
            raise ValueError("backbone must name each one once")
        entries = [BACKBONES.get(name) for name in self.backbones]
        for name, entry in zip(self.backbones, entries, strict=True):
            if not (entry or (name.startswith("hf:") and name != "hf:")):
                known = ", ".join(BACKBONES)
                raise ValueError(f"backbone {name!r} is not one of {known} or hf:NAME_OR_FOLDER")
            taken = entry.streams if entry else ("rgb",)
            if not set(taken) & set(self.streams):
                raise ValueError(
                    f"{name} takes only the {taken[0]} stream: leave streams at its default, or "
                    f"give a list of backbones without {name}"
                )
        if self.continuous and not any(entry and entry.i3d for entry in entries):
            raise ValueError("continuous is for I3D only")
        if "inception_i3d" in self.backbones and self.weights == "imagenet":
            raise ValueError("imagenet weights fit i3d_r50 only; use kinetics, or paths")
        return self


class Imported(Section):
    stride: PositiveFloat | None = None
    window: PositiveFloat | None = None
    unit: Literal["seconds", "frames"] = "seconds"
    fps: PositiveFloat | None = None
    sources: Annotated[tuple[str, ...], OneOrMore] = ()
    with_video: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.stride is None) != (self.window is None):
            raise ValueError("give both stride and window, or neither")
        if self.fps and self.unit != "frames":
            raise ValueError("fps is for a stride in frames, so set imported.unit to frames")
        return self
