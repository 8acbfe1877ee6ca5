"""The extraction stage: bring folders of shards up to date with a list of videos."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agt.extract.extractor import Extractor, Network, Task
from agt.extract.runtimes.openvino.network import CpuNetwork
from agt.extract.runtimes.openvino.preparation import calibrated
from agt.pipeline.errors import UserError
from agt.pipeline.features.recipe import FeatureRecipe
from agt.pipeline.features.store import set_aside_replaced, shard_name
from agt.pipeline.machine import claim_gpus, gpu_count
from agt.pipeline.media.containers import read_header
from agt.pipeline.progress import advance, progress


class UnreadableVideos(UserError):
    """Raised once every other video has its shards."""


@dataclass(frozen=True)
class Source:
    video: str
    path: Path
    fingerprint: str

    @property
    def shard(self) -> str:
        return shard_name(self.video, self.fingerprint)


def extract_videos(
    sources: list[Source],
    streams: list[tuple[FeatureRecipe, Path]],
    cores: int,
    device: str,
    calibrate_on: list[Path],
) -> None:
    """Make each missing shard in its stream's folder. Unreadable videos are named at the end."""
    for _, folder in streams:
        set_aside_replaced(folder, (source.shard for source in sources))
    tasks = []
    for source in sources:
        paths = {recipe.stream: folder / source.shard for recipe, folder in streams}
        if missing := {stream: path for stream, path in paths.items() if not path.exists()}:
            tasks.append(Task(source.video, source.path, missing))
    if not tasks:
        return
    networks = {
        recipe.stream: _network(calibrated(recipe, folder, calibrate_on, cores), cores, device)
        for recipe, folder in streams
        if any(recipe.stream in task.shards for task in tasks)
    }
    seconds = sum(_expected_seconds(task.path) for task in tasks)
    with progress("extract", seconds, "s of video") as bar:
        failures = Extractor(networks, cores).run(tasks, lambda done: advance(bar, done))
    if failures:
        raise UnreadableVideos(
            f"{len(failures)} of {len(sources)} videos could not be read; the others are done.\n"
            + "\n".join(failures)
        )


def _network(recipe: FeatureRecipe, cores: int, device: str) -> Network:
    if recipe.precision != "int8" and (device == "cuda" or (device == "auto" and gpu_count())):
        import torch

        from agt.extract.runtimes.torch_network import TorchNetwork

        for card in claim_gpus(device, torch.cuda.device_count() * torch.cuda.is_available()):
            return TorchNetwork(recipe, torch.device("cuda", card))
    if recipe.precision == "bfloat16":
        raise UserError("features.precision: bfloat16 needs a GPU. Use float32 or int8 on a CPU.")
    return CpuNetwork(recipe, cores)


def _expected_seconds(path: Path) -> float:
    with suppress(UserError):  # extraction reports it
        return read_header(path).duration or 0.0
    return 0.0
