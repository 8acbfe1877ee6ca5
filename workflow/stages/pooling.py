"""The stages that bring several runs together: a cross-validation's folds, or a sweep's members."""

from pathlib import Path

from agt.eval.report.sweeps import markdown, sweep_table
from agt.pipeline.detections import write_csv
from agt.pipeline.files import read_json, write_json, write_text
from agt.pipeline.results.found import Found


def pool(
    each_found: list[Path],
    each_details: list[Path],
    histories: list[Path],
    scores: list[Path],
    csv: Path,
    found: Path,
    details: Path,
    history: Path,
) -> None:
    """Each video's detections are those of the one model that was not trained on it."""
    Found.load(each_found, each_details).save(csv, found, details)
    scored = {path.parent: {"scores": read_json(path)} for path in scores}
    folds = [
        read_json(path)
        | scored.get(path.parent, {})
        | {"name": path.parent.name.replace("-", " "), "videos": [*read_json(own)["durations"]]}
        for path, own in zip(histories, each_details, strict=True)
    ]
    shared = {
        k: v for k, v in folds[0]["params"].items() if all(f["params"].get(k) == v for f in folds)
    }
    seconds = sum(fold["cpu_seconds"] for fold in folds)
    write_json(
        history,
        {"params": shared, "cpu_seconds": seconds, "run_id": None, "curves": [], "folds": folds},
    )


def table(members: Path, scores: list[Path], text: Path, csv: Path) -> None:
    rows = sweep_table(list(zip(read_json(members).values(), map(read_json, scores), strict=True)))
    write_csv(rows, csv)
    write_text(text, markdown(rows))
