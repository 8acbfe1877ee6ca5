"""The values that each recipe fixes. Its file in train/recipes/ derives the rest from the labels.

They stand here so that settings can be refused before any job starts, without importing torch.
"""

from typing import Any

RECIPE_VALUES: dict[str, dict[str, Any]] = {
    "default": {
        "heads": 4, "encoder_layers": 1, "decoder_layers": 2, "dropout": 0.1,
        "l1": 0.5, "iou": 2.0, "lr": 2e-3, "weight_decay": 0.05,
    },
    # The paper's for THUMOS14. The presets give those for the other benchmarks.
    "paper": {
        "width": 256, "heads": 4, "encoder_layers": 4, "decoder_layers": 4, "dropout": 0.0,
        "nodes": 512, "queries": 500, "l1": 5.0, "iou": 3.0,
        "batch_size": 1, "steps": 3_000_000, "lr": 1e-5, "weight_decay": 1e-5,
    },
}  # fmt: skip

# The default recipe's encoder proposes segments itself; the paper's predicts nothing.
FEWEST_DECODER_LAYERS = {"default": 0, "paper": 1}
