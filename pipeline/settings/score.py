"""The settings for scoring."""

from typing import Annotated, Literal

from pydantic import (
    Field,
    NonNegativeInt,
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
