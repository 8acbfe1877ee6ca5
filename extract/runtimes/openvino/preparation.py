"""The once-only work that needs torch: calibrating a network and converting it.

It runs in a process of its own, which gives its gigabyte back before extraction starts.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import openvino as ov
from filelock import FileLock
from loky import get_reusable_executor

from agt.pipeline.digests import code_digest, digest
from agt.pipeline.features.recipe import FeatureRecipe
from agt.pipeline.features.shards import read_info
from agt.pipeline.features.store import CALIBRATION
from agt.pipeline.files import atomic_write, read_json, write_json
from agt.pipeline.machine import cache_folder


def calibrated(
    recipe: FeatureRecipe, folder: Path, videos: list[Path], cores: int
) -> FeatureRecipe:
    """int8 is calibrated once for a folder, and every later video gets the same calibration."""
    if recipe.precision != "int8" or recipe.calibration:
        return recipe
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".calibration.lock"):
        if not (folder / CALIBRATION).exists():
            if shard := next(folder.glob("*.parquet"), None):
                calibration = read_info(shard).recipe["calibration"]
            else:
                calibration = _apart(_calibrate, recipe, [v.absolute() for v in videos], cores)
            write_json(folder / CALIBRATION, calibration)
    return replace(recipe, calibration=read_json(folder / CALIBRATION))


def converted(recipe: FeatureRecipe) -> Path:
    """The recipe's graph in the cache, built if this is its first use."""
    code = code_digest("extract/**/*.py", "pipeline/features/recipe.py")
    # In float32, i3d_r50 is one and the same graph for both streams.
    stream = recipe.stream if recipe.calibration or recipe.backbone != "i3d_r50" else None
    graph = recipe.backbone, recipe.weights, recipe.size, recipe.continuous, recipe.calibration
    key = digest(graph, stream, code, ov.__version__)
    path = cache_folder().absolute() / "networks" / f"{key}.xml"
    if not path.exists():
        _apart(_convert, recipe, path)
    return path


def _apart(function: Callable[..., Any], *arguments: Any) -> Any:
    # Unlike multiprocessing, loky does not run the user's script again in the new process.
    return get_reusable_executor(1, timeout=10).submit(function, *arguments).result()


def _calibrate(recipe: FeatureRecipe, videos: list[Path], cores: int) -> dict[str, float]:
    from agt.extract.runtimes.openvino.calibration import calibrate

    return calibrate(recipe, videos, cores)


def _convert(recipe: FeatureRecipe, path: Path) -> None:
    from agt.extract.runtimes.openvino.conversion import step_model

    model = step_model(recipe)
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
