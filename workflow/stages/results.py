"""The stages that turn detections into scores, a report, a submission or a sweep's table."""

import logging
from pathlib import Path

import pandas as pd

from agt.eval.exports.submissions import write_submission
from agt.eval.metrics.scoring import class_averages, score_detections
from agt.eval.report.page import write_report
from agt.eval.report.sweeps import markdown, sweep_table
from agt.eval.report.text import describe
from agt.pipeline.detections import write_csv
from agt.pipeline.features.shards import read_info
from agt.pipeline.files import read_json, write_json, write_text
from agt.pipeline.settings.config import flattened
from agt.pipeline.tracking import Tracker, metric_name
from agt.workflow.run_params import run_params
from agt.workflow.tickets import Job

LOGGED_CLASSES = 400  # past this, classes would swamp the UI; map.json has them all

log = logging.getLogger("agt")


def _durations(job: Job) -> dict[str, float]:
    """The test videos' lengths: as the dataset lists them, which a benchmark's scorer uses."""
    listed = job.ticket["durations"]
    shards = job.ticket["test"].items()
    return {name: listed.get(name) or read_info(Path(paths[0])).duration for name, paths in shards}


def score(job: Job) -> None:
    folder, settings = job.run.folder, job.settings
    detections = pd.read_parquet(job.run.detections)
    labels = pd.read_parquet(job.run.labels("test"))
    result = score_detections(detections, labels, _durations(job), settings.score)
    log.info("%s", describe(result))

    training = read_json(folder / "training.json")
    tracker = Tracker(job.run.name, run_params(settings, training["params"]), training["run_id"])
    tracker.open(result=job.ticket["key"])
    tracker.curves(training["curves"])
    write_json(folder / "map.json", result | {"run_id": tracker.run_id})
    metrics = {f"mAP/{overlap}": value for overlap, value in result["mAP"].items()}
    metrics |= {name: result[name] for name in ("average_mAP", "frame_mAP") if name in result}
    metrics |= {f"{task}_mAP": one["average_mAP"] for task, one in result.get("tasks", {}).items()}
    metrics |= flattened({"average_recall": result["average_recall"]})
    metrics["train_cpu_seconds"] = training["cpu_seconds"]
    for label, precision in list(class_averages(result).items())[:LOGGED_CLASSES]:
        metrics[metric_name("AP", label)] = precision
    files = "map.json", "detections.csv", "model.pt", "check.txt"
    tracker.finish(metrics, [folder / name for name in files])


def report(job: Job) -> None:
    folder = job.run.folder
    scores, training = read_json(folder / "map.json"), read_json(folder / "training.json")
    write_report(
        folder / "report.html",
        job.run.name,
        scores,
        training | {"params": run_params(job.settings, training["params"])},
        pd.read_parquet(job.run.detections),
        pd.read_parquet(job.run.labels("test")),
        _durations(job),
        job.ticket["links"],
        read_json(job.run.work / "graphs.json"),
    )
    Tracker(job.run.name, {}, scores["run_id"]).attach(folder / "report.html")


def submission(job: Job) -> None:
    detections = pd.read_parquet(job.run.detections)
    write_submission(
        detections, _durations(job), job.settings.preset, job.run.folder / "submission"
    )


def table(job: Job) -> None:
    members = []
    for name, settings in job.ticket["members"].items():
        members.append((settings, read_json(job.run.folder / name / "map.json")))
    rows = sweep_table(members)
    write_csv(rows, job.run.folder / "table.csv")
    write_text(job.run.folder / "table.md", markdown(rows))
    log.info("%s", markdown(rows))
