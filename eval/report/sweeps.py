"""A sweep's table: a row for each combination of settings, with its seeds' mean and spread."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pandas as pd

from agt.eval.metrics.bootstrap import interval, too_few
from agt.eval.metrics.comparison import Results, compare, mean_of, units_of
from agt.pipeline.errors import UserError

Member = tuple[dict[str, Any], dict[str, Any]]  # the settings that the sweep varies, and map.json


def sweep_table(members: Sequence[Member]) -> pd.DataFrame:
    """Scores are percentages. `spread` is the standard deviation over seeds."""
    keys = [
        k for k in dict.fromkeys(k for varied, _ in members for k in varied) if k != "train.seed"
    ]
    groups = defaultdict(list)
    for varied, scores in members:
        groups[tuple(str(varied.get(key, "default")) for key in keys)].append(scores)
    rows, first = [], next(iter(groups.values()))
    for values, group in groups.items():
        averages = pd.Series([100 * scores["average_mAP"] for scores in group])
        row: dict[str, Any] = dict(zip(keys, values, strict=True))
        row |= {"seeds": len(group), "average_mAP": averages.mean(), "spread": averages.std()}
        by_threshold = pd.DataFrame([scores["mAP"] for scores in group])
        row |= (100 * by_threshold.mean()).add_prefix("mAP_").to_dict()
        if all("resampled" in scores for scores in group) and not too_few(units_of(group[0])):
            low, high = interval(mean_of(group, "resampled"), units_of(group[0])["count"])
            row["low"], row["high"] = 100 * low, 100 * high
        if any("resampled" in scores or "no_interval" in scores for scores in group):
            row["against_first"] = _verdict(first, group)
        rows.append(row)
    return pd.DataFrame(rows).round(2)


def _verdict(first: Results, other: Results) -> str:
    try:
        found = compare(first, other)
    except UserError:
        return "not comparable"
    if found["interval"] is None:
        return f"unknown: {found['no_interval']}"
    low, high = found["interval"]
    return "better" if low > 0 else "worse" if high < 0 else "not different"


def markdown(table: pd.DataFrame) -> str:
    def line(cells: Sequence[object]) -> str:
        texts = ("" if pd.isna(cell) else str(cell) for cell in cells)
        escaped = (text.replace("|", r"\|").replace("<", r"\<") for text in texts)
        return f"| {' | '.join(escaped)} |\n"

    rows = [table.columns, ["---"] * table.shape[1], *table.astype(object).itertuples(index=False)]
    return "".join(map(line, rows))
