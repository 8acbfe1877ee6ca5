"""What each rule does with its ticket. Imports are late, so a job loads only what it uses."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agt.pipeline.files import whole, write_json, write_text
from agt.pipeline.settings import Settings
from agt.workflow.tickets import Run

log = logging.getLogger("agt")


@dataclass(frozen=True)
class Job:
    run: Run
    ticket: dict[str, Any]
    cores: int

    @property
    def settings(self) -> Settings:
        return Settings.model_validate(self.ticket["settings"])


def prepare(job: Job) -> None:
    from agt.pipeline.check import SPLITS, check_dataset
    from agt.pipeline.dataset import load_dataset

    dataset = load_dataset(job.run.data, job.settings, job.run.pins)
    summary = check_dataset(dataset, job.settings)
    dataset.problems.stop_on_errors()
    for split in SPLITS:
        with whole(job.run.labels(split)) as path:
            dataset.split_labels(split).to_parquet(path)
    text = f"{dataset.problems}\n{summary}".strip()
    log.info("%s", text)
    write_text(job.run.folder / "check.txt", text + "\n")


def extract(job: Job) -> None:
    from agt.pipeline.feature_recipe import FeatureRecipe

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
    )


def features(job: Job) -> None:
    folders = job.ticket["folders"]
    write_json(job.run.folder / "features.json", {Path(f).name.split("-")[0]: f for f in folders})
