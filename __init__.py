"""Find what happens, and when, in untrimmed video."""

import os
import sys
from importlib import import_module

# Telemetry is turned off before any library that carries it can be imported.
os.environ.update(
    MLFLOW_DISABLE_TELEMETRY="true", HF_HUB_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1"
)
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

# The subpackage is loaded first, so that the function of the same name is what `agt.extract` is.
import_module("agt.extract")

from agt.pipeline.errors import UserError  # noqa: E402
from agt.workflow.api import extract, predict, read_features, score, summarise  # noqa: E402

__all__ = ["UserError", "extract", "predict", "read_features", "score", "summarise"]
