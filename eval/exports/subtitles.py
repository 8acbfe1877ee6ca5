"""Events as subtitles, in SubRip or WebVTT."""

import html
from itertools import pairwise

import numpy as np
import pandas as pd


def subtitles(events: pd.DataFrame, web: bool) -> str:
    """A cue for each stretch with the same events, as many players show one cue at a time."""

    def clock(seconds: float) -> str:
        minutes, rest = divmod(round(seconds * 1000), 60_000)
        text = f"{minutes // 60:02d}:{minutes % 60:02d}:{rest / 1000:06.3f}"
        return text if web else text.replace(".", ",")

    # SubRip has no escapes, so a word joiner keeps a bracket from opening a tag.
    labels = [
        html.escape(label, False) if web else label.replace("<", "<\u2060").replace("{", "{\u2060")
        for label in events["label"].str.replace(r"\s+", " ", regex=True)
    ]
    starts, ends = events["start"].to_numpy(), events["end"].to_numpy()
    times = np.unique([starts, ends]).tolist()
    cues: list[str] = []
    for start, end in pairwise(times):
        if shown := {
            labels[index]: 0 for index in np.flatnonzero((starts <= start) & (ends >= end))
        }:
            cues.append(f"{len(cues) + 1}\n{clock(start)} --> {clock(end)}\n{', '.join(shown)}\n\n")
    return "WEBVTT\n\n" * web + "".join(cues)
