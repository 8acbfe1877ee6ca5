"""The stages that score the test split's detections, or write them for a benchmark's scorer."""

import logging
from pathlib import Path
from typing import Any

from agt.eval.exports.submissions import write_submission
from agt.eval.metrics.scoring import class_averages, score_detections
from agt.eval.report.text import describe
from agt.pipeline.digests import digest
from agt.pipeline.files import read_json, write_json
from agt.pipeline.results.found import Found, groups_of
from agt.pipeline.settings.config import flattened
from agt.pipeline.snapshots import read_labels, read_settings
from agt.pipeline.tracking.tracker import Tracker, metric_name

LOGGED_CLASSES = 400  # past this, classes would swamp the UI; map.json has them all

log = logging.getLogger("agt")


def score(
    run: str,
    settings: Path,
    params: Path,
    found: Path,
    details: Path,
    labels: Path,
    videos: Path,
    history: Path,
    artifacts: list[Path],
    output: Path,
) -> None:
    truth, listed, training = read_labels(labels), read_json(videos), read_json(history)
    detected = Found.load([found], [details]).timed_as(listed)
    result = score_detections(
        detected.candidates,
        truth.table,
        detected.durations,
        read_settings(settings).score,
        events=detected.events,
        labelled=truth.labelled,
        groups=groups_of(listed),
    )
    log.info("%s", describe(result))
    tracker = Tracker(run, read_json(params) | training["params"], training["run_id"])
    tracker.open(result=digest(result))
    tracker.curves(training["curves"])
    write_json(output, result | {"run_id": tracker.run_id, "runs_url": tracker.link})
    metrics = _metrics(result) | {"train_cpu_seconds": training["cpu_seconds"]}
    tracker.finish(metrics, [output, *artifacts])


def _metrics(result: dict[str, Any]) -> dict[str, float]:
    """MLflow sorts them by name, which must put the mAP first and the classes late."""
    metrics: dict[str, float] = {
        name: result[name] for name in ("average_mAP", "frame_mAP") if name in result
    }
    metrics |= {f"{task}_mAP": one["average_mAP"] for task, one in result.get("tasks", {}).items()}
    frames = {
        name: value for name, value in result.get("frames", {}).items() if name != "per_class"
    }
    nested = {"mAP": result["mAP"], "frames": frames, "recall": result["average_recall"]}
    for name, value in flattened(nested).items():
        metrics |= {} if value is None else {name.replace(".", "/", 1): value}
    for label, precision in list(class_averages(result).items())[:LOGGED_CLASSES]:
        metrics[metric_name("per_class_AP", label)] = precision
    return metrics


def submission(settings: Path, found: Path, details: Path, videos: Path, output: Path) -> None:
    detected = Found.load([found], [details]).timed_as(read_json(videos))
    write_submission(
        detected.candidates, detected.durations, read_settings(settings).preset, output
    )
