"""The stages that take a dataset folder to labels and shards."""

import logging
from pathlib import Path

from agt.pipeline.dataset.check import check_dataset
from agt.pipeline.dataset.load import SPLITS, load_dataset
from agt.pipeline.dataset.splits import pins_file
from agt.pipeline.features.recipe import FeatureRecipe
from agt.pipeline.features.store import StreamFolder
from agt.pipeline.files import atomic_write, write_json, write_text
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
    folders = list(map(Path, ticket["folders"]))
    if not ticket["recipes"]:
        from agt.extract.arrays import import_features

        import_features(ticket["sources"], folders[0])
        return
    from agt.extract.videos import Source, extract_videos

    extract_videos(
        [Source(one["video"], Path(one["path"]), one["fingerprint"]) for one in ticket["sources"]],
        list(zip((FeatureRecipe(**one) for one in ticket["recipes"]), folders, strict=True)),
        job.cores,
        job.settings.compute.device,
        list(map(Path, ticket["calibrate_on"])),
    )


def features(job: Job) -> None:
    folders = {StreamFolder.of(Path(folder)).stream: folder for folder in job.ticket["folders"]}
    write_json(job.run.folder / "features.json", folders)
