"""The settings for reading labels."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, PositiveFloat

from agt.pipeline.settings.section import OneOrMore, Section

Names = Annotated[tuple[str, ...], OneOrMore]


def _pairs(value: Any, prefix: str = "") -> Any:
    """{old: new} as pairs. Layering the settings nests a key at each dot, which this undoes."""
    if not isinstance(value, Mapping):
        if value and not isinstance(value, list | tuple):
            raise ValueError("write it as {old: new}, with nothing for new to drop a class")
        return value or ()
    pairs = []
    for old, new in value.items():
        if isinstance(new, Mapping):
            pairs += _pairs(new, f"{prefix}{old}.")
        else:
            pairs.append((f"{prefix}{old}", "" if new is None else new))
    return pairs


class Labels(Section):
    tiers: Names = ()
    rater: Names = ()
    subject: Names = ()
    rename: Annotated[tuple[tuple[str, str], ...], BeforeValidator(_pairs)] = ()
    accept: Names = ()
    point_duration: PositiveFloat | None = None
    unit: Literal["seconds", "milliseconds", "frames"] = "seconds"
    fps: PositiveFloat | None = None
