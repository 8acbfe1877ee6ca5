import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from making import found_table, label_table

from agt.eval.metrics.scoring import score_detections
from agt.eval.metrics.threshold import best_threshold
from agt.pipeline.detections import is_event
from agt.pipeline.segments import cut, difference, labelled_parts, meeting, merged
from agt.pipeline.settings.score import Score

segment = st.tuples(
    st.sampled_from("uv"), st.integers(0, 20), st.integers(1, 12), st.sampled_from("ab")
).map(lambda s: (s[0], s[1], s[1] + s[2], s[3]))
segments = st.lists(segment, max_size=12)


def seconds(table):
    rows = table[["video", "start", "end"]].itertuples(index=False)
    return {(video, at) for video, start, end in rows for at in range(int(start), int(end))}


@given(segments, segments)
def test_the_arithmetic_equals_that_of_sets(first, second):
    a, b = label_table(first), label_table(second)
    assert set(zip(*meeting(a, b, ["video", "label"]), strict=True)) == {
        (i, j)
        for i, x in enumerate(first)
        for j, y in enumerate(second)
        if (x[0], x[3]) == (y[0], y[3]) and x[1] < y[2] and y[1] < x[2]
    }
    assert seconds(difference(a, b, ["video"])) == seconds(a) - seconds(b)
    joined, covered = merged(a, ["video"]), seconds(a)
    assert seconds(joined) == covered
    assert len(joined) == sum((video, at - 1) not in covered for video, at in covered)


def test_a_cut_keeps_order_columns_and_whole_videos():
    table = found_table(
        [
            ("u", 1, 30, "a", 0.9),
            ("v", 9, 7, "a", 0.8),
            ("u", 5, 8, "b", 0.7),
            ("w", 0, 1, "a", 0.6),
        ]
    )
    labelled = {"u": [(2, 5), (8, np.inf)], "w": []}
    assert cut(table, labelled).to_numpy().tolist() == [
        ["u", 2, 5, "a", 0.9],
        ["u", 8, 30, "a", 0.9],
        ["v", 9, 7, "a", 0.8],
    ]
    ignored = label_table([("u", 4, 9, "Ambiguous")]).assign(ignore=True)
    parts = labelled_parts({"u": 20.0, "v": None, "w": 3.0}, labelled, ignored)
    assert parts.to_numpy().tolist() == [["u", 2, 4], ["u", 9, 20], ["v", 0, np.inf]]


def by_hand(rows, parts):
    """Each part as a video of its own, which starts at zero."""
    return [
        (f"{row[0]}{low}", max(row[1], low) - low, min(row[2], high) - low, *row[3:])
        for row in rows
        for low, high in parts[row[0]]
        if row[1] < high and row[2] > low
    ]


@settings(max_examples=24)
@given(
    segments, segments, st.sampled_from(["activitynet", "thumos14-toolkit", "charades-localize"])
)
def test_scores_equal_those_of_videos_cut_by_hand(found, true, protocol):
    # Charades takes 25 moments from a video, however many parts it has.
    parts = {"u": [(4, 27)] if "charades" in protocol else [(4, 10), (13, 29)], "v": [(0, 25)]}
    found = [(*row, 1 / (2 + place)) for place, row in enumerate(found)]
    assume(by_hand(true, parts))
    rules, table = Score(protocol=protocol), found_table(found)
    videos = {"u": 40.0, "v": 40.0, "unlabelled": 9.0}
    got = score_detections(
        table,
        label_table(true),
        videos,
        rules,
        events=table,
        labelled=parts | {"unlabelled": []},
    )
    table = found_table(by_hand(found, parts))
    videos = {f"{video}{low}": high - low for video in parts for low, high in parts[video]}
    wanted = score_detections(table, label_table(by_hand(true, parts)), videos, rules, events=table)
    assert got["videos"] == 2
    for key in ("mAP", "instances", "detections", "frame_mAP"):
        assert got.get(key) == pytest.approx(wanted.get(key))
    for key in ("accuracy", "macro_F1", "kappa", "F1", "time_error", "seconds"):
        assert got["frames"][key] == pytest.approx(wanted["frames"][key])


def test_the_threshold_is_tuned_on_labelled_time():
    labels = label_table([("u", 0, 4, "a"), ("u", 5, 9, "a")])
    later = [("u", start, start + 4, "a", 0.8) for start in (20, 30, 40)]
    found = found_table([("u", 0, 4, "a", 0.9), *later, ("u", 5, 9, "a", 0.4)])
    assert best_threshold(found, labels) == pytest.approx(0.85)
    assert best_threshold(found, labels, labelled={"u": [(0, 10)]}) == pytest.approx(0.2)
    ignored = label_table([("u", 20, 50, "Ambiguous")]).assign(ignore=True)
    assert best_threshold(found, pd.concat([labels, ignored])) == pytest.approx(0.2)


@given(st.lists(st.tuples(segment, st.integers(1, 5)), max_size=15), segments.filter(len))
def test_no_threshold_gives_the_events_a_better_f1(found, true):
    found = sorted(((*row, score / 10) for row, score in found), key=lambda row: -row[4])

    def f1(threshold):
        kept = is_event(found_table(found), threshold)
        free, events = list(true), [row for row, keep in zip(found, kept, strict=True) if keep]
        for video, start, end, label, _ in events:
            overlaps = [
                (v == video and name == label)
                * (min(end, e) - max(start, s))
                / (max(end, e) - min(start, s))
                for v, s, e, name in free
            ]
            if max(overlaps, default=0) >= 0.5:
                free.pop(max(range(len(free)), key=lambda at: (overlaps[at], at)))
        return 2 * (len(true) - len(free)) / (len(events) + len(true))

    chosen = best_threshold(found_table(found), label_table(true))
    assert f1(chosen) == pytest.approx(max(f1(score / 10) for score in range(1, 6)))
