"""A run's scores, under the names that MLflow shows."""

import re
from typing import Any

from agt.pipeline.digests import digest
from agt.pipeline.settings.config import flattened

LOGGED_CLASSES = 400  # past this, classes would swamp the UI; map.json has them all


def logged_metrics(result: dict[str, Any], by_class: dict[str, float]) -> dict[str, float]:
    """MLflow sorts them by name, which must put the mAP first and the classes late."""
    metrics: dict[str, float] = {
        name: result[name] for name in ("average_mAP", "frame_mAP") if name in result
    }
    metrics |= {f"{task}_mAP": one["average_mAP"] for task, one in result.get("tasks", {}).items()}
    frames = {
        name: value for name, value in result.get("frames", {}).items() if name != "per_class"
    }
    nested = {"mAP": result["mAP"], "frames": frames, "recall": result["average_recall"]}
    for name, value in flattened(nested).items():
        metrics |= {} if value is None else {name.replace(".", "/", 1): value}
    for label, precision in list(by_class.items())[:LOGGED_CLASSES]:
        metrics[_metric_name("per_class_AP", label)] = precision
    return metrics


def _metric_name(prefix: str, label: str) -> str:
    """A legal name for a class's metric. Labels that had to be changed stay apart."""
    legal = re.sub(r"[^\w -]", "_", label)[:200]
    return f"{prefix}/{legal}" if legal == label else f"{prefix}/{legal}_{digest(label)[:4]}"
