"""The benchmarks: their settings, and what to put where."""

from dataclasses import dataclass, field
from typing import Any

PAPER_FEATURES = {"backbone": "inception_i3d", "flow": "tvl1", "frame_step": 4, "fit": "crop"}

# The paper's four ablations, which any dataset can run.
ABLATIONS: dict[str, dict[str, Any]] = {
    "ablate-loss": {"sweep": {"loss": [{}, {"l1": 0}, {"iou": 0}]}},
    "ablate-layers": {
        "sweep": {"model.encoder_layers": [2, 4], "model.decoder_layers": [2, 4]},
    },
    "ablate-heads": {"sweep": {"model.heads": [1, 2, 4, 8]}},
    "ablate-queries": {"sweep": {"model.queries": [150, 300, 600]}},
}


@dataclass(frozen=True)
class Benchmark:
    labels: str  # what to put in the dataset's folder
    paper_model: dict[str, Any]  # where the paper's sizes differ from those for THUMOS14
    settings: dict[str, Any] = field(default_factory=dict)

    def defaults(self, recipe: str) -> dict[str, Any]:
        paper = {"features": PAPER_FEATURES, "model": self.paper_model}
        return self.settings | (paper if recipe == "paper" else {})


WIDE = {"width": 512, "heads": 8}

# No preset names score.average, which would outlast the thresholds that a user names over it.
PRESETS = {
    "thumos14": Benchmark(
        "annotations/   the per-class text files (*_val.txt and *_test.txt), at any depth",
        {},
    ),
    "multithumos": Benchmark(
        "annotations/   the per-class text files, or multithumos.json",
        {"queries": 1200},
        {"score": {"tiou": [n / 10 for n in range(1, 10)]}},
    ),
    "charades": Benchmark(
        "annotations/   Charades_v1_train.csv and Charades_v1_test.csv",
        WIDE | {"nodes": 64, "queries": 100, "dropout": 0.1},
        {"score": {"protocol": "charades-localize"}},
    ),
    "epic100": Benchmark(
        "annotations/   EPIC_100_train.csv, EPIC_100_validation.csv and EPIC_100_video_info.csv",
        WIDE | {"nodes": 1024, "queries": 1200, "dropout": 0},
        {"score": {"protocol": "epic100", "tiou": [0.1, 0.2, 0.3, 0.4, 0.5]}},
    ),
    "activitynet": Benchmark(
        "annotations/   activity_net.v1-3.min.json, or another file in its format",
        {},
        {"score": {"tiou": [n / 100 for n in range(50, 100, 5)]}, "split": {"missing": "miss"}},
    ),
}
