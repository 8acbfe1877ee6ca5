"""Loading a model of the transformers library, with all of its weights and none of its own code."""

from pathlib import Path
from typing import Any

import torch

from agt.pipeline.errors import UserError, listing
from agt.pipeline.features.hub import first_line, weights_folder
from agt.pipeline.features.recipe import FeatureRecipe


def model_folder(recipe: FeatureRecipe) -> Path:
    return Path(recipe.weights_path) if recipe.weights_path else weights_folder(recipe.weights)


def pretrained(recipe: FeatureRecipe, **changes: Any) -> Any:
    """The model without any task's head. `changes` replace values of its configuration."""
    from transformers import CONFIG_MAPPING, AutoModel, PreTrainedConfig
    from transformers.utils import logging

    logging.set_verbosity_error()  # it lists the weights that are left out on purpose
    logging.disable_progress_bar()
    folder, name = model_folder(recipe), recipe.weights_path or recipe.weights
    kind = PreTrainedConfig.get_config_dict(folder)[0].get("model_type")
    if kind not in CONFIG_MAPPING:
        raise UserError(
            f"{name} is of a kind, {kind}, that this version of transformers does not have. agt "
            "never runs code that comes with a model."
        )
    try:
        model, report = AutoModel.from_pretrained(
            folder,
            trust_remote_code=False,
            dtype=torch.float32,
            output_loading_info=True,
            **changes,
        )
    except Exception as error:  # each model has its own errors
        raise UserError(f"{name} cannot be loaded ({first_line(error)}).") from None
    # A classifier's checkpoint has no pooler, whose output is not used.
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise UserError(f"{name} lacks some of its network's weights: {listing(missing, 3)}.")
    return model
