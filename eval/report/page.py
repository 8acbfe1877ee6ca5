"""report.html: one page that needs no network. Its text and tables are filled in here."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from agt.eval.metrics.frames import bouts, class_times, score_frames
from agt.eval.metrics.protocols import epic_task
from agt.eval.metrics.scoring import class_averages
from agt.eval.metrics.threshold import OVERLAP
from agt.eval.report import text
from agt.eval.report.confusion import confusion_matrix
from agt.eval.report.diagnosis import (
    class_table,
    classify_detections,
    duration_table,
    error_table,
    miss_kinds,
)
from agt.eval.report.videos import KINDS, link, rows_by_video, strongest_edges
from agt.pipeline.files import write_text
from agt.pipeline.segments import (
    Labelled,
    cut,
    intersection,
    labelled_parts,
    lengths,
    meeting,
    unlabelled_parts,
)

TEMPLATES = Path(__file__).with_name("templates")
CURVES = ("loss", "validation_mAP")
VALIDATION_OVER = (0.1, 0.7)

PerModel = dict[str, Any] | Sequence[dict[str, Any]]


def write_report(
    path: Path,
    name: str,
    scores: dict[str, Any],
    training: PerModel,
    detections: pd.DataFrame,
    labels: pd.DataFrame,
    durations: Mapping[str, float],
    files: Mapping[str, str],
    graphs: PerModel,
    *,
    events: pd.DataFrame,
    labelled: Labelled | None = None,
    groups: Mapping[str, str] | None = None,
    unsure: pd.DataFrame | None = None,
) -> None:
    """Report on every video in `durations`, of which those with labelled time were scored.

    `training` holds the model's `params` and `curves`, and `graphs` its `threshold` and each
    video's query graph under `videos`. For a cross-validation both are lists, and `training` may
    add each fold's `name`, `scores` and `videos`. `unsure` is from `least_sure`.
    """
    models = _models(training, graphs)
    parts = labelled_parts(durations, labelled, labels)
    actions = cut(labels[~labels["ignore"]], labelled)
    candidates = classify_detections(cut(detections, labelled), actions)
    judged, unchecked = _judged(events, labels, actions, durations, labelled)
    missed = miss_kinds(candidates, judged, actions)
    frames = scores.get("frames") or score_frames(events, labels, durations, labelled)
    found, true = bouts(events, parts), bouts(actions, parts)
    classes = _classes(scores, class_table(judged, actions), class_times(found, true))

    names = sorted({*classes.index, *events["label"].unique()})
    times = [lengths(t).groupby([t["video"], t["label"]]).sum() for t in (true, found)]
    bar = ["start", "end", "label", "kind"]
    tables = {
        "actions": (actions.assign(kind=missed), bar),
        "events": (pd.concat([judged, unchecked]), [*bar, "score"]),
        "shaded": (unlabelled_parts(durations, labelled, labels), bar[:2]),
        "times": (
            pd.concat(times, axis=1, keys=["true", "found"]).fillna(0).reset_index(),
            ["label", "true", "found"],
        ),
    }
    rows = {key: rows_by_video(*table, names) for key, table in tables.items()}
    scored = set(labelled_parts(durations, labelled)["video"])
    queries = {video: graph for model in models for video, graph in model["graphs"].items()}
    folds = {video: model["name"] for model in models for video in model.get("videos", ())}
    videos = [
        {
            "name": video,
            "duration": duration,
            "scored": video in scored,
            "group": (groups or {}).get(video),
            "fold": folds.get(video) if len(models) > 1 else None,
            "link": link(files[video], path) if video in files else None,
            "graph": strongest_edges(queries.get(video)),
        }
        | {key: own.get(video, []) for key, own in rows.items()}
        for video, duration in durations.items()
    ]
    confusion = confusion_matrix(found, true, lengths(parts).sum())
    curves = [{"name": model["name"]} | _curves(model["curves"]) for model in models]
    page = _environment().get_template("report.html")
    filled = page.render(
        name=name,
        scores=scores,
        frames=frames,
        models=models,
        overlap=OVERLAP,
        averaged_names=[f"{threshold:g}" for threshold in scores["average_over"]],
        unlabelled=len(durations) - len(scored),
        classes=classes.reset_index(names="label").to_dict("records"),
        total=classes[["actions", "events", "hits"]].sum().to_dict(),
        errors=error_table(candidates, judged, actions, missed),
        lengths=duration_table(judged, actions, missed),
        unsure=[] if unsure is None else unsure.to_dict("records"),
        data={
            "videos": videos,
            "classes": names,
            "kinds": KINDS,
            "confusion": confusion,
            "curves": curves,
        },
    )
    write_text(path, filled)


def _models(training: PerModel, graphs: PerModel) -> list[dict[str, Any]]:
    lists = ([given] if isinstance(given, dict) else given for given in (training, graphs))
    return [
        {"name": f"fold {number}", "validation_over": VALIDATION_OVER}
        | trained
        | {"threshold": None if drawn.get("decoded") else drawn.get("threshold")}
        | {"graphs": drawn["videos"]}
        for number, (trained, drawn) in enumerate(zip(*lists, strict=True), 1)
    ]


def _judged(
    events: pd.DataFrame,
    labels: pd.DataFrame,
    actions: pd.DataFrame,
    durations: Mapping[str, float],
    labelled: Labelled | None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The events that are right or wrong, and the pieces of which the labels cannot say."""
    inside = classify_detections(cut(events, labelled), actions)
    on_ignored = inside.index.isin(meeting(inside, labels[labels["ignore"]], ["video"])[0])
    forgiven = on_ignored & (inside["kind"] != "hit")
    outside = intersection(events, unlabelled_parts(durations, labelled), ["video"])
    return inside[~forgiven], pd.concat([inside[forgiven], outside]).assign(kind="unchecked")


def _classes(scores: dict[str, Any], counts: pd.DataFrame, times: pd.DataFrame) -> pd.DataFrame:
    keys = counts.index.to_series()
    if scores["protocol"] == "epic100":
        keys = epic_task(pd.DataFrame({"label": keys}), "action")["label"]
    table = counts.join(times[["F1", "labelled_time", "predicted_time"]], how="outer")
    table = table.fillna(dict.fromkeys(counts, 0)).astype(dict.fromkeys(counts, int))
    return table.assign(
        ap=keys.map(class_averages(scores)),
        precision=table["hits"] / table["events"],
        recall=table["hits"] / table["actions"],
        excess=table["predicted_time"] / table["labelled_time"].replace(0, float("nan")) - 1,
    )


def _curves(points: list[dict[str, float]]) -> dict[str, list]:
    return {key: [(p["step"], round(p[key], 4)) for p in points if key in p] for key in CURVES}


def _environment() -> Environment:
    pages = Environment(
        loader=FileSystemLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined
    )
    pages.filters |= {
        "percent": lambda share: "" if pd.isna(share) else f"{100 * share:.1f}",
        "clock": text.clock,
        "counted": text.counted,
    }
    pages.tests["known"] = pd.notna
    pages.globals["what_was_scored"] = text.what_was_scored
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return pages
