"""The stage that writes report.html."""

from pathlib import Path

from agt.eval.report.page import write_report
from agt.pipeline.files import read_json
from agt.pipeline.results.found import Found, groups_of
from agt.pipeline.snapshots import read_labels
from agt.pipeline.tracking.tracker import Tracker
from agt.workflow.stages.events import label_next


def report(
    run: str,
    scores: Path,
    params: Path,
    found: list[Path],
    details: list[Path],
    labels: Path,
    videos: Path,
    history: Path,
    output: Path,
) -> None:
    result, listed, truth, training = (
        read_json(scores),
        read_json(videos),
        read_labels(labels),
        read_json(history),
    )
    detected = Found.load(found, details).timed_as(listed)
    models = [
        one | {"params": read_json(params) | one["params"]}
        for one in training.get("folds", [training])
    ]
    graphs = detected.graphs
    if len(models) == 1:  # the test and the unlabelled videos' graphs are one model's
        graphs = [
            graphs[0] | {"videos": {k: v for one in graphs for k, v in one["videos"].items()}}
        ]
    unlabelled: dict = {name: [] for name, one in listed.items() if one["split"] == "unlabelled"}
    write_report(
        output,
        run,
        result,
        models,
        detected.candidates,
        truth.table,
        detected.durations,
        {name: one["file"] for name, one in listed.items() if "file" in one},
        graphs,
        events=detected.events,
        labelled={**truth.labelled, **unlabelled},
        groups=groups_of(listed),
        unsure=label_next(detected, listed),
    )
    Tracker(run, {}, result["run_id"]).attach(output)
