"""The settings for scoring."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeInt,
    model_validator,
)

from agt.pipeline.settings.section import InOrder, OneOrMore, Section, Threshold

Protocol = Literal["activitynet", "thumos14-toolkit", "charades-localize", "epic100"]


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

    @model_validator(mode="after")
    def _average_the_named_thresholds(self) -> Self:
        """The default range belongs to the default thresholds."""
        if "tiou" in self.model_fields_set and "average" not in self.model_fields_set:
            object.__setattr__(self, "average", (self.tiou[0], self.tiou[-1]))  # it is frozen
        return self
