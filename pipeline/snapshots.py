"""Snapshots: what a stage is told about the data and the settings, as files named by content.

They are kept with Snakemake's own records. If those are lost, so are these, and Snakemake then
reruns each stage that it can no longer vouch for.
"""

import json
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from agt.pipeline.digests import digest
from agt.pipeline.files import read_json, write_text
from agt.pipeline.segments import Labelled
from agt.pipeline.settings.schema import Settings

FOLDER = Path(".snakemake/agt")
LABEL_COLUMNS = {"video": str, "start": float, "end": float, "label": str, "ignore": bool}


def snapshot_folder() -> Path:
    FOLDER.mkdir(parents=True, exist_ok=True)
    return FOLDER.absolute()


def snapshot(kind: str, value: Any) -> Path:
    text = json.dumps(value)
    if not (path := FOLDER / f"{kind}-{digest(text)}.json").exists():
        write_text(path, text)
    return path


def read_settings(path: Path) -> Settings:
    """Only the sections that the rule names are there, so that no other is used unnoticed."""
    sections = read_json(path)
    settings = Settings.model_validate(sections)
    for name in set(Settings.model_fields) - set(sections):
        del vars(settings)[name]
    return settings


class SplitLabels(NamedTuple):
    videos: list[str]
    table: pd.DataFrame
    labelled: Labelled


def read_labels(path: Path) -> SplitLabels:
    split = read_json(path)
    table = pd.DataFrame(split["table"]).astype(LABEL_COLUMNS)
    return SplitLabels(split["videos"], table, split["labelled"])


def read_shards(path: Path) -> dict[str, list[str]]:
    """Each video's shards, in the order of the sources."""
    return read_json(path)["videos"]
