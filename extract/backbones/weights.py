"""Fetching pretrained weights, reading them, and putting them into a network."""

import pickle
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from agt.pipeline.digests import file_digest
from agt.pipeline.downloads import download
from agt.pipeline.errors import UserError, listing
from agt.pipeline.features.hub import hub_access
from agt.pipeline.features.recipe import FeatureRecipe
from agt.pipeline.machine import cache_folder


def kinetics_file(recipe: FeatureRecipe, url: str) -> Path:
    """The user's own file if they gave one, else the published one, downloaded on first use."""
    if recipe.weights_path:
        return Path(recipe.weights_path)
    path = cache_folder() / "weights" / url.rpartition("/")[2]
    try:
        return download(url, path)
    except UserError as error:
        raise UserError(
            f"The Kinetics weights are missing: {error}\nFetch that file elsewhere, and either "
            f"put it at {path} or set features.weights to its path. With i3d_r50, "
            "`features.weights: imagenet` also works, with weaker features."
        ) from None


def hub_file(model: str, name: str, wanted_digest: str) -> Path:
    """A file from Hugging Face, downloaded on first use."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with hub_access(model):
        path = Path(try_to_load_from_cache(model, name) or hf_hub_download(model, name))
    if file_digest(path) != wanted_digest:
        raise UserError(f"{path} is not the file that agt expects. Delete it and run again.")
    return path


def fill(
    network: nn.Module, given: dict[str, Tensor], path: Path, recipe: FeatureRecipe
) -> nn.Module:
    """Load all of the network's weights, or stop: it never runs with any left at random."""
    wanted = {name: value for name, value in network.state_dict().items() if value.ndim}
    unfit = [
        name
        for name, value in wanted.items()
        if getattr(given.get(name), "shape", None) != value.shape
    ]
    if unfit:
        raise UserError(
            f"{path} does not fit the {recipe.stream} stream of {recipe.backbone}: missing or of "
            f"another shape are {listing(unfit, 3)}. Check features.backbone, and which file "
            "features.weights gives to each stream."
        )
    network.load_state_dict({name: given[name] for name in wanted}, strict=False)
    return network


def read_weights(path: Path) -> dict[str, Tensor]:
    """Tensors by name. No code in the file is run."""
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        state = torch.load(path, map_location="cpu", weights_only=True)
        return dict(state.get("model_state", state))
    except pickle.UnpicklingError, SafetensorError, RuntimeError, EOFError, LookupError:
        raise UserError(
            f"{path} is incomplete, or not a checkpoint of plain tensors. Delete it and fetch it "
            "again."
        ) from None
