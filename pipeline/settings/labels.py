"""The settings for reading labels."""

from typing import Annotated, Literal

from pydantic import (
    PositiveFloat,
)

from agt.pipeline.settings.section import OneOrMore, Section


class Labels(Section):
    tiers: Annotated[tuple[str, ...], OneOrMore] = ()
    point_duration: PositiveFloat | None = None
    unit: Literal["seconds", "milliseconds"] = "seconds"
