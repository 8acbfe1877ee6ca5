"""The stretches of unlabelled video where the model is least sure, to label next."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from agt.eval.metrics.protocols import best_first
from agt.pipeline.detections import is_event
from agt.pipeline.segments import Labelled, intersection, lengths, unlabelled_parts

COLUMNS = ["video", "start", "end", "label", "doubt"]
LEAST_DOUBT = 0.25  # the many faint candidates would otherwise outweigh the close calls
ACTIONS_A_STRETCH = 4
ROUND_SECONDS = 5


def least_sure(
    candidates: pd.DataFrame,
    threshold: float | Mapping[str, float],
    durations: Mapping[str, float],
    *,
    labelled: Labelled | None = None,
    count: int = 20,
) -> pd.DataFrame:
    """Up to `count` stretches, most doubtful first, each with the class that is most in doubt.

    A candidate's doubt is 1 at its class's threshold t, and falls to 0 at min(t, 1 - t) either
    side. A stretch's is the sum over its candidates: roughly, how many close calls it holds.
    Without `labelled`, all of every video is taken as unlabelled.
    """
    parts = unlabelled_parts(
        durations, dict.fromkeys(durations, ()) if labelled is None else labelled
    )
    ranked = best_first(candidates[candidates["video"].isin(parts["video"])])
    limit = ranked["label"].map(threshold) if isinstance(threshold, Mapping) else threshold
    doubt = 1 - (ranked["score"] - limit).abs() / np.minimum(limit, 1 - limit)
    ranked = ranked.assign(doubt=doubt)[(doubt >= LEAST_DOUBT) | (ranked["score"] >= limit)]
    # A second candidate for an action that is surely there is no reason for doubt.
    distinct = ranked[is_event(ranked, -np.inf) & (lengths(ranked) > 0)]
    close = distinct[distinct["doubt"] >= LEAST_DOUBT]
    if close.empty:
        return close[COLUMNS]
    rounds = math.ceil(ACTIONS_A_STRETCH * lengths(distinct).median() / ROUND_SECONDS)
    stretches = _tiles(parts, ROUND_SECONDS * rounds)
    close = close.assign(rate=close["doubt"] / lengths(close))
    pieces = intersection(close, stretches.assign(tile=stretches.index), ["video"], carry=["tile"])
    by_class = pieces.assign(doubt=pieces["rate"] * lengths(pieces)).groupby(["tile", "label"])
    doubts = by_class["doubt"].sum().sort_values(ascending=False, kind="stable").reset_index()
    found = doubts.groupby("tile").agg(label=("label", "first"), doubt=("doubt", "sum"))
    found = stretches.join(found, how="inner").sort_values("doubt", ascending=False, kind="stable")
    # One odd video should not fill the list: other videos teach the model more.
    share = max(3, math.ceil(count / max(found["video"].nunique(), 1)))
    return found.groupby("video").head(share).head(count).round(3).reset_index(drop=True)[COLUMNS]


def _tiles(parts: pd.DataFrame, seconds: float) -> pd.DataFrame:
    tiles = parts.loc[parts.index.repeat(np.ceil(lengths(parts) / seconds).astype(int))]
    start = tiles["start"] + seconds * tiles.groupby(level=0).cumcount()
    ends = np.minimum(start + seconds, tiles["end"])
    return tiles.assign(start=start, end=ends).reset_index(drop=True)
