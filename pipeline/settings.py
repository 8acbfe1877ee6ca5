"""Every setting, with its type and default. docs/settings.md says what each one does."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

Stream = Literal["rgb", "flow"]
Protocol = Literal["activitynet", "thumos14-toolkit", "charades-localize", "epic100"]
Preset = Literal["thumos14", "multithumos", "charades", "epic100"]
Share = Annotated[float, Field(ge=0, lt=1)]
Threshold = Annotated[float, Field(gt=0, le=1)]
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
InOrder = AfterValidator(lambda values: tuple(sorted(set(values))))
NAMED_WEIGHTS = ("kinetics", "imagenet")


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    def plain(self) -> dict[str, Any]:
        """The same, as JSON holds it."""
        return self.model_dump(mode="json")


class Features(Section):
    backbone: Literal["i3d_r50", "inception_i3d"] = "i3d_r50"
    weights: str | dict[Stream, str] = "kinetics"
    streams: Annotated[tuple[Stream, ...], OneOrMore, Field(min_length=1)] = ("rgb", "flow")
    size: Annotated[int, Field(ge=32, le=1024)] = 224
    precision: Literal["float32", "int8", "bfloat16"] = "float32"
    continuous: bool = False
    fps: Annotated[float, Field(gt=0, le=1000)] = 7.5
    frame_step: PositiveInt | None = None
    fit: Literal["stretch", "crop"] = "stretch"
    flow: Literal["dis", "tvl1"] = "dis"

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
        if self.backbone == "inception_i3d" and self.weights == "imagenet":
            raise ValueError("imagenet weights fit i3d_r50 only; use kinetics, or paths")
        return self


class Imported(Section):
    stride: PositiveFloat | None = None
    window: PositiveFloat | None = None
    unit: Literal["seconds", "frames"] = "seconds"
    fps: PositiveFloat | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.stride is None) != (self.window is None):
            raise ValueError("give both stride and window, or neither")
        if self.fps and self.unit != "frames":
            raise ValueError("fps is for a stride in frames, so set imported.unit to frames")
        return self


class Labels(Section):
    tiers: Annotated[tuple[str, ...], OneOrMore] = ()
    point_duration: PositiveFloat | None = None
    unit: Literal["seconds", "milliseconds"] = "seconds"


class Split(Section):
    test: Share = 0.25
    validation: Share = 0.0
    exclude: Annotated[tuple[str, ...], OneOrMore] = ()


class Model(Section):
    """What is left as None is the recipe's own value, or is derived from the training labels."""

    width: PositiveInt | None = None
    heads: PositiveInt | None = None
    encoder_layers: PositiveInt | None = None
    decoder_layers: NonNegativeInt | None = None
    queries: PositiveInt | None = None
    nodes: PositiveInt | None = None
    dropout: Share | None = None
    members: PositiveInt | None = None
    graph: bool = True


class Loss(Section):
    l1: NonNegativeFloat | None = None
    iou: NonNegativeFloat | None = None


class Train(Section):
    epochs: PositiveInt | None = None
    steps: PositiveInt | None = None
    seed: NonNegativeInt = 0
    lr: PositiveFloat | None = None
    weight_decay: NonNegativeFloat | None = None
    batch_size: PositiveInt | None = None


class Detect(Section):
    suppression: NonNegativeFloat | None = None
    min_score: Share = 0.001


class Score(Section):
    protocol: Protocol = "activitynet"
    tiou: Annotated[tuple[Threshold, ...], OneOrMore, Field(min_length=1), InOrder] = (
        0.1,
        0.2,
        0.3,
        0.4,
        0.5,
        0.6,
        0.7,
    )
    average: tuple[Threshold, Threshold] = (0.3, 0.7)
    bootstrap: NonNegativeInt = 1000


class Compute(Section):
    """Where work runs. None of it makes a result out of date."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    train_processes: PositiveInt = 1
    videos_per_job: PositiveInt = 500


class Settings(Section):
    recipe: Literal["default", "paper"] = "default"
    preset: Preset | None = None
    features: Features = Features()
    imported: Imported = Imported()
    labels: Labels = Labels()
    split: Split = Split()
    model: Model = Model()
    loss: Loss = Loss()
    train: Train = Train()
    detect: Detect = Detect()
    score: Score = Score()
    compute: Compute = Compute()
