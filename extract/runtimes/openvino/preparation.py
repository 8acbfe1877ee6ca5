"""The once-only work that needs torch: calibrating a network and converting it.

It runs in a process of its own, which gives its gigabyte back before extraction starts.
"""

import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import mode
from tempfile import TemporaryDirectory
from typing import Any, Self

import openvino as ov
from filelock import FileLock
from loky import get_reusable_executor

from agt.pipeline.digests import digest
from agt.pipeline.features.recipe import FeatureRecipe, extraction_code
from agt.pipeline.features.shards import read_info
from agt.pipeline.features.store import ShardStore
from agt.pipeline.files import atomic_write, read_json, write_json
from agt.pipeline.machine import cache_folder
from agt.pipeline.media.containers import VideoFile

CALIBRATION = "_calibration.json"
# The fields that decide which frames a network is given, and nothing about the network.
SAMPLING = ("fps", "frame_step", "fit", "flow")


class NotConvertible(Exception):
    """A torch module has an operation that cannot be taken to OpenVINO."""

    @classmethod
    def of(cls, error: Exception) -> Self:
        return cls(" ".join(str(error).split())[-200:])  # OpenVINO's messages end with the cause


def calibrated(
    recipe: FeatureRecipe, store: ShardStore, videos: list[VideoFile], cores: int
) -> FeatureRecipe:
    """An int8 I3D is calibrated once. Later videos get the same, whatever code runs then."""
    if recipe.precision != "int8" or not recipe.entry.i3d or recipe.calibration:
        return recipe
    store.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(store.folder / ".calibration.lock"):
        if not (store.folder / CALIBRATION).exists():
            if shards := store.shards():
                fullest = mode(shard.parent for shard in shards)
                calibration = read_info(next(s for s in shards if s.parent == fullest)).recipe[
                    "calibration"
                ]
            else:
                found = [replace(video, path=video.path.absolute()) for video in videos]
                calibration = _apart(_calibrate, recipe, found, cores)
            write_json(store.folder / CALIBRATION, calibration)
    return replace(recipe, calibration=read_json(store.folder / CALIBRATION))


def converted(recipe: FeatureRecipe) -> Path:
    """The recipe's graph in the cache, built if this is its first use."""
    graph = {name: value for name, value in recipe.plain().items() if name not in SAMPLING}
    graph["precision"] = recipe.precision == "int8"  # bfloat16 is chosen as it is compiled
    if recipe.backbone == "i3d_r50" and not recipe.calibration:
        del graph["stream"]  # in float32 it is one and the same graph for both
    key = digest(graph, extraction_code())
    path = cache_folder().absolute() / "networks" / f"{key}.xml"
    if not path.exists():
        _apart(_convert, recipe, path)
    return path


def _apart(function: Callable[..., Any], *arguments: Any) -> Any:
    warnings.filterwarnings("ignore", "A worker was restarted")  # loky takes torch for a leak
    # Unlike multiprocessing, loky does not run the user's script again in the new process.
    return get_reusable_executor(1, timeout=10).submit(function, *arguments).result()


def _calibrate(recipe: FeatureRecipe, videos: list[VideoFile], cores: int) -> dict[str, float]:
    from agt.extract.runtimes.openvino.calibration import calibrate

    return calibrate(recipe, videos, cores)


def _convert(recipe: FeatureRecipe, path: Path) -> None:
    from agt.extract.runtimes.openvino.conversion import step_model
    from agt.extract.runtimes.openvino.export import clip_model

    model = step_model(recipe) if recipe.entry.i3d else clip_model(recipe)
    # The graph appears last, because it is what `converted` looks for.
    with (
        atomic_write(path) as graph,
        atomic_write(path.with_suffix(".bin")) as weights,
        TemporaryDirectory(prefix=".", dir=path.parent) as folder,
    ):
        xml, binary = Path(folder, "a.xml"), Path(folder, "a.bin")  # OpenVINO insists on these
        try:
            ov.serialize(model, xml, binary)
        except RuntimeError:
            raise OSError(f"Cannot write to {path.parent}. Is its disk full?") from None
        xml.replace(graph)
        binary.replace(weights)
