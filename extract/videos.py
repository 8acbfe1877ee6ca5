"""The extraction stage: bring folders of shards up to date with a list of videos."""

import logging
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from agt.extract.extractor import Extractor, Network, Task
from agt.extract.runtimes.openvino.network import CpuNetwork
from agt.extract.runtimes.openvino.preparation import calibrated
from agt.extract.verify import unchanged
from agt.pipeline.errors import UserError
from agt.pipeline.features.fingerprints import Fingerprint
from agt.pipeline.features.recipe import FeatureRecipe
from agt.pipeline.features.store import ShardStore
from agt.pipeline.machine import claim_gpus, gpu_count
from agt.pipeline.media.containers import VideoFile, read_header
from agt.pipeline.progress import advance, progress

log = logging.getLogger("agt")


class UnreadableVideos(UserError):
    """Raised once every other video has its shards."""


def extract_videos(
    videos: Mapping[VideoFile, Fingerprint],
    sources: Mapping[str, tuple[FeatureRecipe, ShardStore]],
    cores: int,
    device: str,
    calibrate_on: list[VideoFile],
) -> None:
    """Give each video a shard in each named source. Unreadable videos are named at the end."""
    stores = {name: store for name, (_, store) in sources.items()}
    missing = {
        video: names
        for video, content in videos.items()
        if (names := [name for name, store in stores.items() if not store.find(content)])
    }
    networks = {
        name: _network(calibrated(recipe, store, calibrate_on, cores), cores, device)
        for name, (recipe, store) in sources.items()
        if any(name in names for names in missing.values())
    }

    def adopt(video: VideoFile) -> Task:
        """Keep the shards whose values have not changed. The rest are still to be made."""
        content, kept = videos[video], set()
        earlier = {s: name for name in missing[video] for s in stores[name].candidates(content)}
        with suppress(UserError):  # extraction names an unreadable video
            for shard in unchanged(video, {s: networks[name] for s, name in earlier.items()}):
                stores[earlier[shard]].record(content, shard)
                kept.add(earlier[shard])
        left = [name for name in missing[video] if name not in kept]
        return Task(video, {name: stores[name].new_shard(video.name, content) for name in left})

    def record(task: Task) -> None:
        for name, shard in task.shards.items():
            stores[name].record(videos[task.video], shard)

    tasks = []
    with progress("look for features", len(missing), "videos") as bar:
        pool = ThreadPoolExecutor(cores)
        try:
            for task in pool.map(adopt, missing):
                tasks += [task] * bool(task.shards)
                bar.update()
        finally:
            pool.shutdown(cancel_futures=True)
    log.info(
        "Videos with features that still hold: %d. To extract: %d.",
        len(videos) - len(tasks),
        len(tasks),
    )
    if not tasks:
        return
    for name, store in stores.items():
        store.make_way(task.shards[name] for task in tasks if name in task.shards)
    seconds = sum(_expected_seconds(task.video.path) for task in tasks)
    with progress("extract", seconds, "s of video") as bar:
        failures = Extractor(networks, cores).run(tasks, lambda done: advance(bar, done), record)
    if failures:
        raise UnreadableVideos(
            f"{len(failures)} of {len(videos)} videos could not be read; the others are done.\n"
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
