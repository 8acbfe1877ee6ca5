"""The stages that give the events of the test and unlabelled videos, and their time budgets."""

from pathlib import Path
from typing import Any

import pandas as pd

from agt.eval.summary import summarise
from agt.eval.unsure import least_sure
from agt.pipeline.detections import write_csv
from agt.pipeline.files import read_json
from agt.pipeline.results.event_files import write_video_list
from agt.pipeline.results.found import Found, groups_of


def events(
    found: list[Path], details: list[Path], videos: Path, output: Path, unsure: Path
) -> None:
    listed, detected = read_json(videos), Found.load(found, details)
    write_csv(table := detected.events, output)
    write_video_list(output, table, detected.durations, detected.classes, groups_of(listed))
    write_csv(label_next(detected, listed), unsure)


def label_next(detected: Found, videos: dict[str, dict[str, Any]]) -> pd.DataFrame:
    """The stretches of the unlabelled videos where the model is least sure."""
    names = [name for name, video in videos.items() if video["split"] == "unlabelled"]
    candidates = detected.candidates[detected.candidates["video"].isin(names)]
    durations = {name: detected.durations[name] for name in names}
    return least_sure(candidates, detected.graphs[0]["threshold"], durations)


def summary(found: list[Path], details: list[Path], videos: Path, output: Path) -> None:
    detected, groups = Found.load(found, details), groups_of(read_json(videos))
    table = summarise(detected.events, detected.durations, groups=groups, classes=detected.classes)
    write_csv(table, output)
