"""Finding a model's files: in Hugging Face's cache, or on the hub if this is their first use."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agt.pipeline.errors import UserError

SETTINGS = ("config.json", "*processor_config.json")
# In order of preference. Neither runs code as it is read: torch is told to take only tensors.
WEIGHTS = (("model", "safetensors"), ("pytorch_model", "bin"))
# Seconds. Behind a slow mirror people set years, and httpcore2 overflows at 25 days.
LONGEST_WAIT = 86_400


def pinned(model: str) -> str:
    """NAME or NAME@REVISION as NAME@COMMIT. A name that was used before keeps its commit."""
    return f"{model.partition('@')[0]}@{settings_folder(model).name}"


def settings_folder(model: str) -> Path:
    """A folder with the small files that describe NAME or NAME@REVISION."""
    return _snapshot(model, [list(SETTINGS)], has_settings, " and ".join(SETTINGS))


def weights_folder(model: str) -> Path:
    """A folder with those and the weights."""
    settings_folder(model)
    choices = [[f"{stem}*.{ending}", f"{stem}.{ending}.index.json"] for stem, ending in WEIGHTS]
    return _snapshot(model, choices, weight_files, "model.safetensors or pytorch_model.bin")


def has_settings(folder: Path) -> bool:
    return all(any(folder.glob(pattern)) for pattern in SETTINGS)


def model_files(folder: Path) -> list[Path]:
    """All that is read of a model's folder."""
    return sorted(path for one in SETTINGS for path in folder.glob(one)) + weight_files(folder)


def weight_files(folder: Path) -> list[Path]:
    """One whole set of weights, or nothing."""
    for stem, ending in WEIGHTS:
        if (single := folder / f"{stem}.{ending}").is_file():
            return [single]
        with suppress(OSError, ValueError, KeyError):
            index = folder / f"{stem}.{ending}.index.json"
            names = set(json.loads(index.read_bytes())["weight_map"].values())
            if names <= {path.name for path in folder.iterdir()}:
                return [index, *(folder / name for name in sorted(names))]
    return []


def _snapshot(
    model: str, choices: list[list[str]], complete: Callable[[Path], object], wanted: str
) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    name, _, revision = model.partition("@")
    with hub_access(name):
        cached = try_to_load_from_cache(name, "config.json", revision=revision or None)
        if isinstance(cached, str) and complete(Path(cached).parent):
            return Path(cached).parent
        for patterns in choices:
            folder = snapshot_download(name, revision=revision or None, allow_patterns=patterns)
            if complete(Path(folder)):
                return Path(folder)
    # Without a connection, the hub's client gives whatever part of a model is in the cache.
    raise UserError(
        f"{name} has no {wanted} on Hugging Face, or Hugging Face cannot be reached. agt runs "
        "models that are saved in the format of the transformers library."
    )


@contextmanager
def hub_access(model: str) -> Iterator[None]:
    """Around any use of the hub's client, so that it ends in a model or a plain message."""
    from huggingface_hub import constants

    for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        setattr(constants, name, min(getattr(constants, name), LONGEST_WAIT))
    try:
        yield
    except Exception as error:  # the hub passes on its HTTP library's errors, and changes library
        raise UserError(
            f"{model} could not be downloaded from Hugging Face ({first_line(error)}). Check the "
            "name, the connection, any proxy and the disk, and run again. It is downloaded only "
            "once."
        ) from None


def first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition('\n')[0]:.200}"
