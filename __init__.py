"""Find what happens, and when, in untrimmed video."""

import os
import sys

# Telemetry is turned off before any library that carries it can be imported.
os.environ.update(
    MLFLOW_DISABLE_TELEMETRY="true", HF_HUB_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1"
)
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
