"""The settings that have a bearing on a run, which are all that MLflow and the report list."""

from typing import Any

from agt.pipeline.dataset.load import Dataset
from agt.pipeline.settings.config import flattened
from agt.pipeline.settings.schema import Settings


def run_params(settings: Settings, dataset: Dataset, folded: bool) -> dict[str, Any]:
    features = settings.features
    unused = {
        "compute.": True,
        "features.": dataset.imported and not settings.imported.with_video,
        "features.flow": "flow" not in features.streams,
        "features.fps": features.frame_step,
        "imported.": not dataset.imported,
        "split.test": folded or not dataset.made_split,
        "split.validation": not dataset.made_split,
        "split.folds": not folded,
    }
    starts = tuple(start for start, idle in unused.items() if idle)
    values = flattened(settings.plain()).items()
    return {key: one for key, one in values if one not in (None, []) and not key.startswith(starts)}
