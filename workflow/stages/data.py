"""The stages that take a dataset folder to labels and shards."""

import logging
from itertools import product
from pathlib import Path

from agt.pipeline.dataset.check import check_dataset
from agt.pipeline.dataset.load import SPLITS, load_dataset
from agt.pipeline.dataset.splits import pins_file
from agt.pipeline.features.fingerprints import FileFacts, Fingerprint
from agt.pipeline.features.recipe import FeatureRecipe
from agt.pipeline.features.store import ShardStore, gather
from agt.pipeline.files import atomic_write, write_json, write_text
from agt.pipeline.media.containers import VideoFile
from agt.workflow.tickets import Job

log = logging.getLogger("agt")


def prepare(job: Job) -> None:
    """An unreadable video is reported here but stops the run later, once the others are done."""
    dataset = load_dataset(job.run.data, job.settings, pins_file(job.run.dataset))
    text = check_dataset(dataset, job.settings)
    dataset.problems.stop_on_errors()
    for split in SPLITS:
        with atomic_write(job.run.labels(split)) as path:
            dataset.split_labels(split).to_parquet(path)
    log.info("%s", text)
    write_text(job.run.folder / "check.txt", text + "\n")


def extract(job: Job) -> None:
    ticket = job.ticket
    stores = [
        ShardStore.of_dataset(job.run.store, *Path(f).name.split("-")) for f in ticket["folders"]
    ]
    facts = FileFacts(job.run.store / "_files.json")
    if not ticket["recipes"]:
        from agt.extract.arrays import import_features

        import_features(ticket["sources"], stores[0], facts)
        return
    from agt.extract.videos import extract_videos

    files = [VideoFile(one["video"], Path(one["path"])) for one in ticket["sources"]]
    videos = {video: Fingerprint(facts, video.path) for video in files}
    recipes = [FeatureRecipe(**one) for one in ticket["recipes"]]
    sources = dict(zip(stores, recipes, strict=True))
    calibrate_on = [VideoFile(path, Path(path)) for path in ticket["calibrate_on"]]
    extract_videos(videos, sources, job.cores, job.settings.compute.device, calibrate_on)
    for (video, content), store in product(videos.items(), stores):
        if not (wanted := store.new_shard(video.name, content)).exists():
            gather({video.name: Path(store.find(content) or "")}, store.folder)[video.name].rename(
                wanted
            )
            store.record(content, wanted)


def features(job: Job) -> None:
    folders = {Path(folder).name.partition("-")[0]: folder for folder in job.ticket["folders"]}
    write_json(job.run.folder / "features.json", folders)
