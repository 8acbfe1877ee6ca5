"""The stages that score the test split's detections, or write them for a benchmark's scorer."""

import logging
from pathlib import Path

from agt.eval.exports.submissions import write_submission
from agt.eval.metrics.scoring import class_averages, score_detections
from agt.eval.report.text import describe
from agt.pipeline.digests import digest
from agt.pipeline.files import read_json, write_json
from agt.pipeline.results.found import Found, groups_of
from agt.pipeline.snapshots import read_labels, read_settings
from agt.pipeline.tracking.metrics import logged_metrics
from agt.pipeline.tracking.tracker import Tracker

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
    metrics = logged_metrics(result, class_averages(result)) | {
        "train_cpu_seconds": training["cpu_seconds"]
    }
    tracker.finish(metrics, [output, *artifacts])


def submission(settings: Path, found: Path, details: Path, videos: Path, output: Path) -> None:
    detected = Found.load([found], [details]).timed_as(read_json(videos))
    write_submission(
        detected.candidates, detected.durations, read_settings(settings).preset, output
    )
