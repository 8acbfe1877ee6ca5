import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import found_table, label_table

from agt import UserError
from agt.eval.summary import summarise
from agt.pipeline.detections import write_csv

EVENTS = label_table(
    [("u", 2, 6, "a"), ("u", 4, 8, "a"), ("u", 9, 13, "a"), ("u", 5, 6, "=b"), ("v", 0, 1, "a")]
)
DURATIONS = {"u": 20.0, "v": 5.0, "empty": 10.0}
GROUPS = {"u": "m1", "v": "m1", "empty": "m2"}


def written(table, folder):
    write_csv(table, folder / "summary.csv")
    return (folder / "summary.csv").read_text().splitlines()


def test_every_video_and_class_has_a_row_and_overlaps_count_once(tmp_path):
    assert written(summarise(EVENTS, DURATIONS, groups=GROUPS), tmp_path) == [
        "video,group,label,observed,time,share,bouts,mean_bout,latency",
        "empty,m2,'=b,10.0,0.0,0.0,0,,",
        "empty,m2,a,10.0,0.0,0.0,0,,",
        "u,m1,'=b,20.0,1.0,0.05,1,1.0,5.0",
        "u,m1,a,20.0,10.0,0.5,2,5.0,2.0",
        "v,m1,'=b,5.0,0.0,0.0,0,,",
        "v,m1,a,5.0,1.0,0.2,1,1.0,0.0",
    ]


def test_groups_pool_their_videos(tmp_path):
    table = summarise(EVENTS[EVENTS["label"] == "a"], DURATIONS, groups=GROUPS, by="group")
    assert written(table, tmp_path) == [
        "group,videos,label,observed,time,share,bouts,mean_bout,latency",
        "m1,2,a,25.0,11.0,0.44,3,3.667,1.0",
        "m2,1,a,10.0,0.0,0.0,0,,",
    ]


def test_without_a_duration_there_is_no_share(tmp_path):
    assert written(summarise(EVENTS[4:], classes=["c"]), tmp_path)[1:] == [
        "v,a,,1.0,,1,1.0,0.0",
        "v,c,,0.0,,0,,",
    ]
    binned = summarise(EVENTS[:3], bin_seconds=10)
    assert binned[["bin_end", "time", "bouts"]].to_numpy().tolist() == [[10, 7, 2], [20, 3, 0]]


def test_no_events_at_all_give_zeros():
    table = summarise(found_table([]), {"u": 3.0}, classes=["a"], bin_seconds=2)
    assert table[["observed", "time", "bouts"]].to_numpy().tolist() == [[2, 0, 0], [1, 0, 0]]
    assert summarise(found_table([])).empty


def test_labels_are_summarised_over_the_time_that_was_labelled(tmp_path):
    table = summarise(
        EVENTS[:3], {"u": 20.0, "w": 9.0}, labelled={"u": [(1, 5), (10, 16)], "w": []}
    )
    assert written(table, tmp_path)[1:] == ["u,a,10.0,6.0,0.6,2,3.0,1.0"]


def test_events_without_length_are_bouts_even_on_a_border():
    points = label_table([("u", at, at, "a") for at in (0, 0.3, 0.4)])
    assert list(summarise(points, {"u": 0.4}, bin_seconds=0.1)["bouts"]) == [1, 0, 0, 2]


@given(
    st.lists(st.tuples(st.sampled_from("uv"), st.integers(0, 19), st.integers(1, 9), st.sampled_from("ab"))),
    st.integers(1, 25),
)  # fmt: skip
def test_bins_equal_counting_seconds(rows, width):
    rows = [(video, start, start + length, label) for video, start, length, label in rows]
    table = summarise(label_table(rows), {"u": 20, "v": 23}, classes="ab", bin_seconds=width)
    wanted = []
    for video, duration in (("u", 20), ("v", 23)):
        for low, label in itertools.product(range(0, duration, width), "ab"):
            own = [row for row in rows if (row[0], row[3]) == (video, label)]
            on = [any(row[1] <= second < row[2] for row in own) for second in range(duration)]
            seconds = range(low, min(low + width, duration))
            starts = [s for s in seconds if on[s] and not (s and on[s - 1])]
            runs = [[*on[start:], False].index(False) for start in starts]
            time = sum(on[second] for second in seconds)
            means = (np.mean(runs), starts[0] - low) if starts else (np.nan, np.nan)
            wanted.append([low, len(seconds), time, time / len(seconds), len(starts), *means])
    got = table.drop(columns=["video", "bin_end", "label"]).to_numpy(float)
    assert got == pytest.approx(np.array(wanted), abs=1e-3, nan_ok=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"bin_seconds": 0}, "above 0"), ({"bin_seconds": float("nan")}, "above 0"), ({"bin_seconds": 1e-9}, "Use longer"),
     ({"durations": {"u": 3}}, "after the end of u"), ({"by": "group", "groups": {"u": "m"}}, "No group is known for v")],
)  # fmt: skip
def test_what_cannot_be_meant_is_refused(options, message):
    with pytest.raises(UserError, match=message):
        summarise(EVENTS, **options)
