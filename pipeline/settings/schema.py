"""Every setting, with its type and default. docs/settings.md says what each one does."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from agt.pipeline.settings.features import Features, Imported
from agt.pipeline.settings.labels import Labels
from agt.pipeline.settings.recipes import FEWEST_DECODER_LAYERS, RECIPE_VALUES
from agt.pipeline.settings.score import Score
from agt.pipeline.settings.section import OneOrMore, Section, Share

Preset = Literal["thumos14", "multithumos", "charades", "epic100", "activitynet"]


class Split(Section):
    test: Share = 0.25
    validation: Share = 0.0
    exclude: Annotated[tuple[str, ...], OneOrMore] = ()
    missing: Literal["stop", "exclude", "miss"] = "stop"
    shared_groups: bool = False
    folds: Annotated[int, Field(ge=2)] | Literal["group"] = 5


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

    def recipe_values(self) -> dict[str, Any]:
        """The sizes and rates that are known before any label has been read."""
        given = self.model.plain() | self.loss.plain()
        given |= self.train.model_dump(exclude={"epochs", "seed"})
        return RECIPE_VALUES[self.recipe] | {k: v for k, v in given.items() if v is not None}

    @model_validator(mode="after")
    def _trainable(self) -> Self:
        values, processes = self.recipe_values(), self.compute.train_processes
        if values.get("width", 0) % values["heads"]:
            raise ValueError(
                "model.heads, {heads}, must divide model.width, {width}".format(**values)
            )
        if values["decoder_layers"] < (fewest := FEWEST_DECODER_LAYERS[self.recipe]):
            raise ValueError(f"this recipe needs model.decoder_layers of {fewest} or more")
        # A batch size that is derived from the labels is a power of two.
        if (size := values.get("batch_size", 1 << 20)) % processes:
            shown = size if "batch_size" in values else "a power of two unless it is set"
            raise ValueError(f"compute.train_processes must divide train.batch_size, {shown}")
        return self
