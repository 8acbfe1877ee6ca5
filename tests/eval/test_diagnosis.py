import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from making import found_table, label_table
from sklearn import metrics

from agt.eval.metrics.frames import bouts
from agt.eval.report.confusion import MOST_CLASSES, confusion_matrix
from agt.eval.report.diagnosis import classify_detections, error_table, miss_kinds
from agt.eval.unsure import least_sure
from agt.pipeline.segments import labelled_parts


def test_each_kind_of_error_is_named_and_priced():
    actions = label_table([("u", start, start + 4, "a") for start in range(0, 50, 10)])
    found = found_table([
        ("u", 70, 74, "a", 0.95), ("u", 0, 4, "a", 0.9), ("u", 0, 3, "a", 0.85), ("u", 10, 14, "b", 0.8),
        ("u", 23, 25, "a", 0.7), ("u", 23, 25, "b", 0.6), ("u", 30, 34, "a", 0.1),
    ])  # fmt: skip
    ranked, events = (classify_detections(table, actions) for table in (found, found[:-1]))
    assert list(ranked["kind"]) == [
        "background",
        "hit",
        "duplicate",
        "wrong label",
        "wrong times",
        "wrong label and times",
        "hit",
    ]
    missed = miss_kinds(ranked, events, actions)
    assert list(missed) == ["hit", "wrong label", "wrong times", "score too low", "not noticed"]
    gains = {row["kind"]: row["gain"] for row in error_table(ranked, events, actions, missed)}
    assert gains["background"] == pytest.approx((1 + 2 / 4) / 5 - (1 / 2 + 2 / 5) / 5)


@pytest.mark.parametrize(
    ("event", "other_ends", "kind"),
    [((0, 24, "b"), 20, "wrong label"),  # swallowed by an event that is right about its neighbour
     ((0, 21, "b"), 20, "wrong label and times"),
     ((0, 24, "b"), 24, "not noticed"),  # the other class really was going on
     ((0, 90, "a"), 20, "wrong times")],
)  # fmt: skip
def test_an_action_under_another_name_was_noticed(event, other_ends, kind):
    actions = label_table([("u", 20, 24, "a"), ("u", 0, other_ends, "b")])
    events = classify_detections(found_table([("u", *event, 0.9)]), actions)
    assert miss_kinds(events, events, actions)[0] == kind


def confusion(found, true, seconds):
    parts = labelled_parts({"u": seconds}, None)
    tables = (bouts(label_table(rows), parts) for rows in (found, true))
    return confusion_matrix(*tables, seconds)


@settings(max_examples=20)
@given(*[st.text("abc-", min_size=12, max_size=12)] * 2)
def test_confusion_equals_scikit_learn_s_count_of_frames(found, true):
    rows = ([("u", n, n + 1, c) for n, c in enumerate(side) if c != "-"] for side in (found, true))
    matrix = confusion(*rows, 13)
    names = [name or "-" for name in matrix["classes"]]
    assert set(names) == {*found, *true, "-"}
    if len(names) > 1:
        wanted = metrics.confusion_matrix([*true, "-"], [*found, "-"], labels=names)
        assert (matrix["seconds"], matrix["totals"]) == (wanted.tolist(), wanted.sum(1).tolist())


def test_classes_that_rightly_overlap_are_not_confused():
    true = [("u", 0, 4, "a"), ("u", 2, 6, "b")]
    assert confusion(true[:1], true, 10)["seconds"] == [[4, 0, 0], [0, 0, 4], [0, 0, 4]]
    longer = [("u", 0, 4, "a"), ("u", 0, 6, "b")]
    assert confusion(longer, true, 10)["seconds"] == [[4, 0, 0], [0, 4, 0], [0, 2, 4]]


def test_a_second_name_for_an_action_is_confused_with_it():
    matrix = confusion(
        [("u", 0, 4, "a"), ("u", 0, 6, "b")], [("u", 0, 4, "a"), ("u", 4, 6, "b")], 10
    )
    assert (matrix["seconds"], matrix["totals"]) == ([[4, 4, 0], [0, 2, 0], [0, 0, 4]], [4, 2, 4])


def test_of_many_classes_the_matrix_keeps_the_worst():
    many = [("u", n * n, n * n + n, f"c{n:02}") for n in range(1, 31)]
    matrix = confusion([], many, 1000)
    assert (matrix["classes"][0], matrix["left_out"]) == ("c11", 30 - MOST_CLASSES)


def test_the_least_sure_stretches_hold_close_calls_in_unlabelled_time():
    found = found_table([
        ("new", 0, 5, "a", 0.99), ("new", 0, 4, "a", 0.4),  # sure, and its duplicate
        ("new", 21, 26, "a", 0.3), ("new", 41, 46, "a", 0.6), ("new", 50, 55, "b", 0.4), ("new", 61, 66, "a", 0.01),
        ("half", 0, 5, "a", 0.4), ("half", 92, 97, "a", 0.4), ("whole", 0, 5, "a", 0.4),
    ])  # fmt: skip
    durations, labelled = dict.fromkeys(found["video"], 100.0), {"new": [], "half": [(0, 90)]}
    assert least_sure(found, 0.4, durations, labelled=labelled).to_numpy().tolist() == [
        ["new", 40, 60, "b", 1.5],
        ["half", 90, 100, "a", 1],
        ["new", 20, 40, "a", 0.75],
    ]
    by_class = least_sure(found, {"a": 0.6, "b": 0.5}, {"new": 100.0}, count=1)
    assert by_class.to_numpy().tolist() == [["new", 40, 60, "a", 1.8]]
    assert least_sure(found, 0.4, durations, labelled={}).empty
    assert least_sure(found[:0], 0.4, durations).empty


def test_one_video_does_not_fill_the_list():
    rows = [("odd", start, start + 1, "a", 0.5) for start in range(0, 100, 2)]
    found = pd.concat([found_table(rows), found_table([("other", 0, 1, "a", 0.4)])])
    listed = least_sure(found, 0.5, {"odd": 100.0, "other": 100.0}, count=4)
    assert list(listed["video"]) == ["odd", "odd", "odd", "other"]
