"""What a run's row in MLflow lists as its parameters."""

from typing import Any

from agt.pipeline.settings.config import flattened
from agt.pipeline.settings.schema import Settings


def run_params(settings: Settings, derived: dict[str, Any]) -> dict[str, Any]:
    """The settings that decide results, then what training derived from them and the data."""
    chosen = flattened(settings.model_dump(mode="json", exclude={"compute"}))
    return {key: value for key, value in chosen.items() if value is not None} | derived
