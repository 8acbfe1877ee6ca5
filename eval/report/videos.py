"""What the page holds for each video. Rows are short lists, as there may be thousands of videos."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from agt.eval.report.diagnosis import FALSE_KINDS, MISS_KINDS

KINDS = list(dict.fromkeys(["hit", "unchecked", *FALSE_KINDS, *MISS_KINDS]))
GRAPH_QUERIES = 12
GRAPH_EDGES = 8


def rows_by_video(
    table: pd.DataFrame, columns: Sequence[str], classes: Sequence[str]
) -> dict[str, list[tuple]]:
    """A `label` becomes its place in `classes`, and a `kind` its place in `KINDS`."""
    names = {"label": pd.Index(classes), "kind": pd.Index(KINDS)}
    values = [
        names[column].get_indexer(table[column]) if column in names else table[column].round(3)
        for column in columns
    ]
    rows = list(zip(*(column.tolist() for column in values), strict=True))
    return {video: [rows[n] for n in own] for video, own in table.groupby("video").indices.items()}


def link(file: str, page: Path) -> str:
    """Relative, so that it survives moving the whole working folder."""
    return quote(Path(os.path.relpath(file, page.parent)).as_posix())


def strongest_edges(graph: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """The most confident `queries` in order of time, and `edges` as (source, reader, weight)."""
    if not graph or not graph["edges"]:
        return None
    best = np.argsort(np.negative(graph["scores"]), kind="stable")[:GRAPH_QUERIES].tolist()
    best.sort(key=lambda query: graph["segments"][query])
    weights = np.array(graph["edges"], float)[np.ix_(best, best)]
    # Two queries mostly consult each other alike, so only the stronger way is drawn.
    stronger = (weights > weights.T) | np.tril(weights == weights.T, -1)
    readers, sources = np.nonzero(stronger & (weights > 0))
    edges = zip(sources.tolist(), readers.tolist(), weights[readers, sources].tolist(), strict=True)
    return {
        "queries": [(*graph["segments"][n], graph["labels"][n], graph["scores"][n]) for n in best],
        "edges": sorted(edges, key=lambda edge: -edge[2])[:GRAPH_EDGES],
    }
