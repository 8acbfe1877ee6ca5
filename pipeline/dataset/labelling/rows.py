"""The labels as a table, and the checks on its rows."""

import math
from collections import defaultdict

import numpy as np
import pandas as pd

from agt.pipeline.dataset.labelling.raters import ALL
from agt.pipeline.dataset.readers.labels import Label
from agt.pipeline.errors import listing
from agt.pipeline.problems import Problems
from agt.pipeline.settings.labels import Labels
from agt.pipeline.tables.cells import folded

COLUMNS = {"video": str, "start": float, "end": float, "label": str, "where": str, "ignore": bool}
TWIN_OVERLAP = 0.5  # the tIoU from which two labels of one class are one event
TWIN_SHARE, FEWEST_TWINS = 0.3, 2  # of a video's labels; two raters who always agree give 0.5


def checked_table(
    labels: list[Label], published: bool, settings: Labels, problems: Problems
) -> pd.DataFrame:
    """The labels as a table. A benchmark's flaws are counted and kept; a user's are errors."""
    kept, points, empty = [], [], []
    for label in labels:
        start, end = label.start, label.end
        if label.fault:
            problems.error(label.where, label.fault)
        elif label.unlabelled:
            kept += [label] * (start < end)
        elif not (math.isfinite(start) and math.isfinite(end)):
            problems.error(label.where, "its start or end is not a number")
        elif start == end >= 0 and (length := settings.point_duration):
            kept.append(label._replace(start=max(start - length / 2, 0), end=start + length / 2))
        elif published or 0 <= start < end:
            kept.append(label)
            empty += [label.where] * (start >= end)
        elif start < 0:
            problems.error(label.where, f"it starts before its video, at {start:g} s")
        elif end < start:
            problems.error(label.where, f"it ends at {end:g} s, before its start at {start:g} s")
        else:
            points.append(label.where)
    problems.count("point events, left out unless labels.point_duration gives a length", points)
    problems.count("empty segments, scored as published but not trained on", empty)
    rows = [label[: len(COLUMNS)] for label in kept]
    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    events = table.assign(subject=[label.subject for label in kept])[~table["ignore"]]
    repeats = events.index[events.duplicated(["video", "start", "end", "label", "subject"])]
    what = "labels that repeat an earlier row" + ", left out" * (not published)
    problems.count(what, table["where"][repeats].tolist())
    if not published:
        table = table.drop(repeats).reset_index(drop=True)
        if settings.rater != ALL and not problems.errors:
            _require_single(events.drop(repeats), problems)
    spellings = defaultdict(list)
    for first in table.drop_duplicates("label").itertuples():
        spellings[folded(first.label)].append(first)
    for first, *others in spellings.values():
        for other in others:
            problems.error(
                other.where,
                f"the label {other.label!r} differs only by case or spacing from {first.label!r} "
                f"({first.where}). Spell them alike, or give them different names",
            )
    return table


def _require_single(events: pd.DataFrame, problems: Problems) -> None:
    """Find pooled raters or subjects by their effect, where no known heading gives them away."""
    keys = ["video", "label", "subject"]
    ordered = events.sort_values([*keys, "start"])
    before = ordered.shift()
    shared = np.minimum(ordered["end"], before["end"]) - ordered["start"]
    whole = np.maximum(ordered["end"], before["end"]) - before["start"]
    twins = (ordered[keys] == before[keys]).all(axis=1) & (shared >= TWIN_OVERLAP * whole)
    counts = twins.groupby(ordered["video"]).agg(["sum", "mean"])
    videos = counts.index[(counts["sum"] >= FEWEST_TWINS) & (counts["mean"] >= TWIN_SHARE)]
    if len(videos):
        first = (twins & ordered["video"].isin(videos)).idxmax()
        problems.error(
            ordered["where"][first],
            f"it is nearly the same event as {before['where'][first]}, and many in "
            f"{listing(videos, 5)} are doubled so. If a column tells raters or animals apart, head "
            "it `rater` or `subject`. If they are all separate events, set `labels: {rater: all}`",
        )
