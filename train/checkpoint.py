"""model.pt: everything that detection needs, as plain values and tensors (docs/formats.md)."""

import pickle
import zipfile
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from agt.pipeline.errors import UserError
from agt.pipeline.files import atomic_write
from agt.pipeline.media.crops import Crop
from agt.train.config import TrainConfig
from agt.train.events.grammar import Grammar
from agt.train.model.ensemble import Ensemble
from agt.train.recipes import recipe_of

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Checkpoint:
    weights: dict[str, Tensor]
    config: TrainConfig
    feature_recipes: list[dict[str, Any]]  # one for each source, in the order they are joined
    settings: dict[str, Any] = field(default_factory=dict)
    threshold: float = 1.0  # the score from which a detection is an event, if there is no grammar
    grammar: Grammar | None = None
    # The user's own backbone checkpoints, as bytes, by the recipe's `weights` and file ending.
    backbone_files: dict[str, Tensor] = field(default_factory=dict)

    def model(self, device: torch.device) -> Ensemble:
        model = recipe_of(self.config).model()
        model.load_state_dict(self.weights)
        return model.to(device).eval()

    def crop(self) -> Crop | None:
        """For a new video that is given none: the one that all the training videos had."""
        crops = self.settings.get("training_crops", [None])
        if usual := self.settings.get("features", {}).get("crop") or (
            crops[0] if len(crops) == 1 else None
        ):
            return Crop(*usual)
        if None not in crops:
            raise UserError(
                "This model was trained on a different crop of each video. Give the new videos' "
                "with --crop X,Y,W,H."
            )
        return None

    def save(self, path: Path) -> None:
        values = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        values["blueprint"] = asdict(values.pop("config"))
        values["grammar"] = self.grammar and asdict(self.grammar)
        values["labels"] = values["blueprint"].pop("labels")
        save_tensors(values | {"format_version": FORMAT_VERSION}, path)


def save_tensors(values: dict[str, Any], path: Path) -> None:
    with atomic_write(path) as partial, partial.open("wb") as file:
        try:
            torch.save(values, file)
        except RuntimeError as error:  # torch hides a full disk behind an error of its own
            raise error.__context__ or error from None


def load_checkpoint(path: Path) -> Checkpoint:
    """No code in the file is run."""
    with path.open("rb") as file:
        try:
            if not zipfile.is_zipfile(file):
                raise EOFError
            values = torch.load(path, map_location="cpu", weights_only=True)
            version = values.pop("format_version")
        except pickle.UnpicklingError, RuntimeError, EOFError, LookupError, AttributeError:
            raise UserError(f"{path} is not a whole model.pt written by agt.") from None
    if version > FORMAT_VERSION:
        raise UserError(f"{path} was written by a newer agt. Upgrade to use it.")
    values["config"] = TrainConfig(labels=values.pop("labels"), **values.pop("blueprint"))
    if values.get("grammar"):
        values["grammar"] = Grammar.of_plain(values["grammar"])
    return Checkpoint(**values)
