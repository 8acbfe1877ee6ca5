"""The table's entry for an `hf:` backbone, worked out from the model's own settings."""

import json
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from agt.pipeline.digests import digest, file_digest
from agt.pipeline.errors import UserError
from agt.pipeline.features import hub
from agt.pipeline.features.backbones import CHUNK, UNSCALED, Backbone

FLOPS = 70e9  # a second, on the core that the table's times are for
UNKNOWN_SECONDS = 0.15  # a row, for a network that is not a plain transformer: a ResNet-50's


def identify(given: str) -> dict[str, str]:
    """A recipe's fields for NAME_OR_FOLDER. A folder is known by its content, not its place."""
    folder = Path(given).expanduser()
    if not folder.is_dir():
        if given.startswith((".", "~", "/")) or given.partition("@")[0].count("/") > 1:
            raise UserError(f"features.backbone: there is no folder {given}.")
        weights = hub.pinned(given)
        return {"backbone": f"hf:{weights.partition('@')[0]}", "weights": weights}
    if not (hub.has_settings(folder) and hub.weight_files(folder)):
        raise UserError(
            f"features.backbone: {given} needs config.json, preprocessor_config.json and "
            "model.safetensors. Call save_pretrained on both the model and its processor."
        )
    return {
        "backbone": f"hf:{_read(folder / 'config.json').get('model_type')}",
        "weights": digest({path.name: file_digest(path) for path in hub.model_files(folder)}),
        "weights_path": str(folder.resolve()),
    }


@cache
def hub_entry(weights: str, weights_path: str | None) -> Backbone:
    folder = Path(weights_path) if weights_path else hub.settings_folder(weights)
    config = _read(folder / "config.json")
    config = config.get("vision_config") or config
    # V-JEPA 2 takes clips of any length, and its usual 64 frames would cost minutes a row.
    frames = config.get("num_frames") or (CHUNK if "frames_per_clip" in config else None)
    size, seconds = _size(folder, config), UNKNOWN_SECONDS
    width = config.get("hidden_size") or (config.get("hidden_sizes") or [768])[-1]
    with suppress(KeyError, TypeError):
        tubelet = config.get("tubelet_size", 1)
        depth, *patch = tubelet if isinstance(tubelet, list) else [tubelet, config["patch_size"]]
        tokens = (frames or 1) // depth * (size // patch[0]) ** 2
        seconds = config["num_hidden_layers"] * tokens * width * (24 * width + 4 * tokens) / FLOPS
    return Backbone(
        {weights: UNSCALED},  # the module scales its own input
        width=width if frames else 2 * width,
        seconds=seconds,
        size=size,
        chunk=frames or CHUNK,
        frames=None if frames else (CHUNK // 2,),
    )


def _size(folder: Path, config: dict[str, Any]) -> int:
    """The side of the pictures that the model's processor would give it."""
    sizes = []
    for path in sorted(folder.glob(hub.SETTINGS[1]), reverse=True):
        saved = _read(path)
        saved = saved.get("video_processor") or saved.get("image_processor") or saved
        sizes += [saved.get("do_center_crop", True) and saved.get("crop_size"), saved.get("size")]
    for size in [*sizes, config.get("image_size")]:
        side = size.get("height") or size.get("shortest_edge") if isinstance(size, dict) else size
        if side and isinstance(side, int):
            return side
    return 224


def _read(path: Path) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(values := json.loads(path.read_bytes()), dict):
            return values
    raise UserError(f"{path} is damaged: it does not hold settings in JSON.")
