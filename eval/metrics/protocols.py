"""The benchmarks' rules. Each turns detections and labels into a ranking for each class."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from agt.eval.metrics.matching import match_by_label, match_by_score, overlapping
from agt.eval.metrics.precision import Ranking
from agt.pipeline.errors import UserError
from agt.pipeline.segments import Durations, Labelled, labelled_parts, spans

CHARADES_FRAMES = 25


def best_first(detections: pd.DataFrame) -> pd.DataFrame:
    """Equal scores keep the order of the file."""
    return detections.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def rank_segments(
    detections: pd.DataFrame,
    labels: pd.DataFrame,
    videos: Sequence[str],
    thresholds: Sequence[float],
    toolkit: bool = False,
) -> dict[str, Ranking]:
    """The ActivityNet rule, or that of the THUMOS14 toolkit."""
    detections, actions = best_first(detections), labels[~labels["ignore"]]
    pairs = overlapping(detections, actions, ["video", "label"])
    hits = (match_by_label if toolkit else match_by_score)(pairs, len(detections), thresholds) >= 0
    counted = np.ones_like(hits)
    if toolkit:
        forgiven = overlapping(detections, labels[labels["ignore"]], ["video"]).detection
        counted[:, forgiven] = hits[:, forgiven]
    numbers = pd.Index(videos)
    found_in, true_in = (numbers.get_indexer(table["video"]) for table in (detections, actions))
    found = detections.groupby("label").indices
    rankings = {}
    for label, true in sorted(actions.groupby("label").indices.items()):
        rows = found.get(label, np.empty(0, int))
        instances = np.bincount(true_in[true], minlength=len(videos))
        rankings[label] = Ranking(
            found_in[rows], hits[:, rows], counted[:, rows], instances, interpolated=not toolkit
        )
    return rankings


def frame_values(
    table: pd.DataFrame,
    durations: Mapping[str, float],
    classes: Sequence[str],
    labelled: Labelled | None = None,
) -> np.ndarray:
    """At Charades' 25 moments, the best score that covers each: (videos, 25, classes)."""
    table = table[table["label"].isin(classes)]
    video = pd.Index(list(durations)).get_indexer(table["video"])
    label = pd.Index(classes).get_indexer(table["label"])
    start, end, score = (table[column].to_numpy(float) for column in ("start", "end", "score"))
    values = np.full((len(durations), CHARADES_FRAMES, len(classes)), -np.inf)
    for frame, moments in enumerate(_moments(durations, labelled).T):
        on = (start <= moments[video]) & (moments[video] <= end)
        np.maximum.at(values[:, frame], (video[on], label[on]), score[on])
    return values


def _moments(durations: Mapping[str, float], labelled: Labelled | None) -> np.ndarray:
    """(videos, 25), evenly spaced through each video's labelled time."""
    shares = np.arange(CHARADES_FRAMES) / CHARADES_FRAMES
    moments = np.outer(list(durations.values()), shares)
    parts = labelled_parts(durations, labelled)
    times, rows = spans(parts), parts.groupby("video").indices
    for number, video in enumerate(durations):
        if labelled and video in labelled:
            start, end = times[rows[video]].T
            passed = (end - start).cumsum()
            part = np.searchsorted(passed, shares * passed[-1], side="right")
            moments[number] = (end - passed)[part] + shares * passed[-1]
    return moments


def rank_frames(
    detections: pd.DataFrame,
    labels: pd.DataFrame,
    durations: Durations,
    labelled: Labelled | None = None,
) -> dict[str, Ranking]:
    """Charades: every one of the 25 moments of every video is ranked, for each class."""
    known = {video: duration for video, duration in durations.items() if duration}
    if len(known) < len(durations):
        raise UserError("charades-localize needs each video's duration: give a dataset folder.")
    classes = sorted(set(labels["label"][~labels["ignore"]]))
    truth = frame_values(labels.assign(score=1.0), known, classes, labelled) > 0
    scores = frame_values(detections, known, classes, labelled)
    rankings = {}
    for index, label in enumerate(classes):
        on = truth[..., index]
        if on.any():
            order = np.argsort(-scores[..., index].ravel(), kind="stable")
            hits = on.ravel()[order][None]
            videos = order // CHARADES_FRAMES
            rankings[label] = Ranking(videos, hits, np.ones_like(hits), on.sum(1), False)
    return rankings


def epic_ids(label: str) -> tuple[int, int]:
    """The verb and noun of `0 take, 2 plate`, or of `0,2`."""
    found = re.fullmatch(r"(\d+)[^,]*,\s*(\d+).*", label)
    if not found:
        raise UserError(f"The epic100 protocol needs labels of the form VERB,NOUN, not {label!r}.")
    return int(found[1]), int(found[2])


def epic_task(table: pd.DataFrame, task: str) -> pd.DataFrame:
    """The table with each label cut down to its verb or its noun, or as the pair's numbers."""
    form = {"verb": "{0}", "noun": "{1}", "action": "{0},{1}"}[task]
    names = {label: form.format(*epic_ids(label)) for label in table["label"].unique()}
    cut = table["label"].map(names).astype(str)
    # A submission may give a verb or a noun other than those of its action.
    return table.assign(label=table[task].astype(str) if task in table else cut)
