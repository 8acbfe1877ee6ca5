"""`agt check`: a dataset's problems, what it holds, and its labels as they were read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agt.extract.arrays import describe_array
from agt.extract.previews import preview
from agt.pipeline.dataset.check import check_dataset
from agt.pipeline.dataset.check.summary import describe, to_extract
from agt.pipeline.dataset.load import load_dataset
from agt.pipeline.dataset.splits import pins_file
from agt.pipeline.dataset.truth import dataset_files
from agt.pipeline.detections import write_csv
from agt.pipeline.errors import UserError
from agt.pipeline.results.outputs import Outputs
from agt.pipeline.settings.config import Config


def check(folder: Path, overrides: Mapping[str, Any], output: Path | None, overwrite: bool) -> None:
    settings, pins = Config(folder, overrides).settings(), pins_file(folder.absolute().name)
    dataset = load_dataset(folder, settings, pins)
    problems, read_rightly = dataset.problems, not dataset.problems.errors
    check_dataset(dataset, settings, describe_array)
    print(describe(dataset, settings))
    if output and read_rightly:
        labels = dataset.labels[~dataset.labels["ignore"]].sort_values(["video", "start", "end"])
        table = labels[["video", "start", "end", "label"]].round(6)
        Outputs("check", dataset_files(folder), overwrite).write(
            [output], lambda: write_csv(table, output)
        )
        print(f"{len(table)} labels: {output}")
    print(
        *preview(to_extract(dataset, settings), settings.features, pins.with_name("crops")),
        sep="\n",
    )
    if count := len({*problems.errors, *problems.unreadable}):
        raise UserError(f"{count} error(s) must be put right before {folder} can be used.")
