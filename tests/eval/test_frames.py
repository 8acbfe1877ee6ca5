import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from making import found_table, label_table
from sklearn import metrics

from agt.eval.metrics.frames import score_frames
from agt.eval.metrics.scoring import score_detections
from agt.eval.report.text import describe
from agt.pipeline.settings.score import Score

LENGTHS = {"u": 24, "v": 15}
segment = st.tuples(
    st.sampled_from("uv"), st.integers(0, 20), st.integers(0, 8), st.sampled_from("abc")
).map(lambda s: (s[0], s[1], s[1] + s[2], s[3]))
segments = st.lists(segment, max_size=10)


@given(segments, segments, st.lists(segment, max_size=2), st.booleans())
def test_overlapping_classes_score_as_scikit_learn_counts_frames(found, true, ignored, partly):
    def going_on(rows, video, frame):
        return sorted({row[3] for row in rows if row[0] == video and row[1] <= frame < row[2]})

    labelled = {"u": [(2, 9), (12, np.inf)]} if partly else {}
    frames = [
        (video, frame)
        for video, length in LENGTHS.items()
        for frame in range(length)
        if not going_on(ignored, video, frame)
        and any(start <= frame < end for start, end in labelled.get(video, [(0, length)]))
    ]
    sets = [["".join(going_on(rows, *at)) for at in frames] for rows in (true, found)]
    labels = pd.concat([label_table(true), label_table(ignored).assign(ignore=True)])
    got = score_frames(label_table(found), labels, LENGTHS, labelled)
    classes = sorted(set("".join(sets[0])))
    if not classes:
        assert got == {}
        return
    assume(len({*sets[0], *sets[1]}) > 1)
    assert got["seconds"] == len(frames)
    assert got["accuracy"] == pytest.approx(metrics.accuracy_score(*sets))
    assert got["kappa"] == pytest.approx(metrics.cohen_kappa_score(*sets))
    f1s, errors = [], []
    for label in classes:
        on = [[label in one for one in side] for side in sets]
        precision, recall, f1, _ = metrics.precision_recall_fscore_support(
            *on, average="binary", zero_division=0
        )
        own = got["per_class"][label]
        assert [own["precision"] or 0, own["recall"], own["F1"]] == pytest.approx(
            [precision, recall, f1]
        )
        f1s.append(f1)
        errors.append(abs(sum(on[1]) - sum(on[0])) / sum(on[0]))
    assert (got["macro_F1"], got["time_error"]) == pytest.approx((np.mean(f1s), np.mean(errors)))


def runs(frames):
    found, start = [], 0
    for label, run in itertools.groupby(frames):
        end = start + len(list(run))
        found += [(start, end, label)] * (label != "-")
        start = end
    return found


def distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b):
            row.append(min(above[j] + (x != y), above[j + 1] + 1, row[j] + 1))
    return row[-1]


words = st.text("aaab-", min_size=20, max_size=20)


@given(
    st.lists(st.tuples(words, words.filter(lambda text: text.strip("-"))), min_size=1, max_size=3)
)
def test_edit_and_f1_follow_action_segmentation(videos):
    # A row for each frame, at a rate that floats cannot hold, as a per-frame table gives them.
    found, true = (
        label_table([(str(n), f / 15, (f + 1) / 15, label) for n, pair in enumerate(videos) for f, label in enumerate(pair[side]) if label != "-"])
        for side in (0, 1)
    )  # fmt: skip
    got = score_frames(found, true, {str(n): 20 / 15 for n in range(len(videos))})
    edits, claims, total = [], [], 0
    for number, (predicted, labelled) in enumerate(map(runs, pair) for pair in videos):
        orders = [[run[2] for run in side] for side in (predicted, labelled)]
        edits.append(1 - distance(*orders) / max(map(len, orders)))
        total += len(predicted) + len(labelled)
        for start, end, label in predicted:
            overlaps = [
                (label == name) * (min(end, e) - max(start, s)) / (max(end, e) - min(start, s))
                for s, e, name in labelled
            ]
            claims.append((max(overlaps), (number, np.argmax(overlaps))))
    assert got["edit"] == pytest.approx(np.mean(edits))
    for k, f1 in got["F1"].items():
        assert f1 == pytest.approx(
            2 * len({run for best, run in claims if best >= float(k)}) / total
        )


def test_frames_are_of_the_events_and_not_the_candidates():
    labels = label_table([("u", 0, 4, "a"), ("u", 6, 8, "b")])
    found = found_table([("u", 0, 5, "a", 0.9), ("u", 6, 8, "b", 0.1)])
    result = score_detections(found, labels, {"u": 10.0}, Score(), events=found[:1])
    assert result["average_mAP"] == 1
    assert describe(result).splitlines()[3:5] == [
        "Events by frame: accuracy 70.0, macro F1 44.4, kappa 0.50, time error 62.5%",
        "Events by bout: edit 50.0, F1@0.1 66.7, F1@0.25 66.7, F1@0.5 66.7",
    ]


def test_two_raters_need_neither_scores_nor_durations():
    first, second = label_table([("u", 0, 4, "a")]), label_table([("u", 2, 8, "a")])
    result = score_detections(second, first, {"u": None, "v": None}, Score())
    assert (result["frames"]["accuracy"], result["frames"]["macro_F1"]) == (0.25, 0.4)
    assert "No duration is known for 2 videos" in describe(result)
    assert "have no scores" in describe(result)
    same = score_detections(first, first, {"u": 4.0}, Score())
    assert "accuracy 100.0, macro F1 100.0, kappa undefined, time error 0.0%" in describe(same)
