"""The stages that take a dataset folder to shards."""

import shutil
from pathlib import Path

from pydantic import TypeAdapter

from agt.pipeline.features.cost import Videos
from agt.pipeline.features.fingerprints import FileFacts
from agt.pipeline.features.sources import Batch, array_store, recipe_store
from agt.pipeline.features.store import gather, own_folder
from agt.pipeline.files import read_json, write_json, write_text
from agt.pipeline.machine import usable_cores
from agt.pipeline.snapshots import read_settings


def prepare(text: Path, settings: Path, output: Path) -> None:
    """Planning has checked the dataset. This times the machine, and shows what was found."""
    lines = [(found := read_json(text))["text"]]
    if videos := TypeAdapter(Videos).validate_python(found["videos"]):
        from agt.extract.previews import preview

        lines += preview(videos, read_settings(settings).features, output.with_name("crops"))
    print(*lines, sep="\n")
    write_text(output, "\n".join(lines) + "\n")


def extract(batch: Path, cores: int, device: str) -> None:
    work = Batch.model_validate(read_json(batch))
    facts = FileFacts(work.root / "_files.json")
    try:
        for source, arrays in work.arrays.items():
            from agt.extract.arrays import import_arrays

            store = array_store(work.root, source, work.timing)
            import_arrays({array: facts.fingerprint(array) for array in arrays}, source, store)
        if work.recipes:
            from agt.extract.videos import extract_videos

            videos = {video: facts.fingerprint(video) for video in work.videos}
            sources = {recipe_store(work.root, recipe): recipe for recipe in work.recipes}
            extract_videos(videos, sources, usable_cores(cores), device, work.calibrate_on)
    finally:
        facts.save()


def features(shards: Path, output: Path) -> None:
    """Name a folder for each source that has a shard for each video, and no others."""
    listed, folders = read_json(shards), {}
    for place, source in enumerate(listed["sources"]):
        own = {video: Path(paths[place]) for video, paths in listed["videos"].items()}
        if not (folder := own_folder(own)):  # videos have been renamed, removed or extracted again
            shutil.rmtree(folder := output.with_name(".work") / "features" / source, True)
            gather(own, folder)
        folders[source] = folder.as_posix()
    write_json(output, folders)
