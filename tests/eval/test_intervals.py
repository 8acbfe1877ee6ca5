import numpy as np
import pytest
from making import found_table, label_table

from agt import UserError
from agt.eval.metrics.bootstrap import LEAST_UNITS, Units, interval
from agt.eval.metrics.comparison import compare
from agt.eval.metrics.scoring import score_detections
from agt.eval.report.sweeps import sweep_table
from agt.eval.report.text import describe, describe_comparison
from agt.pipeline.settings.score import Score


def scored(hits, count, end=4, **options):
    """One action in each of `count` videos, found in those numbered `hits`."""
    videos = {f"v{n:02}": 9.0 for n in range(count)}
    labels = label_table([(video, 0, end, "a") for video in videos])
    found = found_table([(f"v{n:02}", 0, 4, "a", 0.5) for n in hits])
    return score_detections(found, labels, videos, Score(), **options)


def as_release_0_1(result):
    added = "labels", "labelled_time", "units", "no_interval"
    kept = {key: value for key, value in result.items() if key not in added}
    return {"resampled": [result["average_mAP"]] * 1000} | kept


def test_the_bootstrap_tells_real_differences_from_chance():
    def finding(hits):
        return scored(hits, 30)

    base, other, better = finding(range(15)), finding(range(14, 30)), finding(range(22))
    assert base["interval"]["average"] == pytest.approx([1 / 3, 2 / 3], abs=0.04)  # binomial
    assert not compare([base], [other])["differ"]
    assert compare([base], [better])["differ"]
    unlike = sweep_table([({"x": 1}, base), ({"x": 2}, better | {"test_set": "another"})])
    assert list(unlike["against_first"]) == ["not different", "not comparable"]
    members = [({"x": 1, "train.seed": 0}, base), ({"x": 1, "train.seed": 1}, base)]
    table = sweep_table(
        [
            *members,
            ({"x": 2, "train.seed": 0}, better),
            ({"x": 2, "train.seed": 1}, finding(range(28))),
        ]
    )
    assert table[["x", "seeds", "average_mAP", "spread", "against_first"]].to_numpy().tolist() == [
        ["1", 2, 50.0, 0.0, "not different"],
        ["2", 2, 83.33, 14.14, "better"],
    ]


@pytest.mark.parametrize("count", [LEAST_UNITS, 8])
def test_intervals_of_a_few_units_hold_the_truth_as_often_as_they_say(count):
    names = list(map(str, range(count)))
    weights = Units.of(names, {}, names).resamplings(1000)
    tests = np.random.default_rng(0).normal(0.5, 0.05, (1000, count))
    intervals = np.array([interval(weights @ values / count, count) for values in tests])
    assert ((intervals[:, 0] <= 0.5) & (intervals[:, 1] >= 0.5)).mean() == pytest.approx(
        0.95, abs=0.02
    )


def test_a_group_is_resampled_as_one():
    groups = {f"v{n:02}": f"mouse {n // 5}" for n in range(30)}
    together = scored(range(15), 30, groups=groups)
    assert together["resampled"] == scored(range(3), 6)["resampled"]
    assert together["interval"] == scored(range(3), 6)["interval"]
    assert "30 videos in 6 groups" in describe(together)
    assert "different groups" in compare([together], [scored(range(15), 30)])["no_interval"]


@pytest.mark.parametrize(
    ("count", "groups", "why"),
    [(1, {}, "3 test videos with actions, not 1"), (30, {f"v{n:02}": str(n % 2) for n in range(30)}, "3 test groups with actions, not 2")],
)  # fmt: skip
def test_too_few_units_give_no_interval_and_say_why(count, groups, why):
    worse, better = (scored(range(hits), count, groups=groups) for hits in (0, count))
    assert not {"interval", "resampled"} & set(better)
    assert why in better["no_interval"] and why in describe(better)
    for first in (worse, as_release_0_1(worse)):
        found = compare([first], [better])
        assert (found["difference"], found["interval"], found["differ"]) == (1, None, False)
        assert why in describe_comparison(found)
    table = sweep_table([({"x": 1}, worse), ({"x": 2}, better)])
    assert "low" not in table and why in table["against_first"][1]


def test_results_on_other_labels_or_labelled_time_are_refused():
    base = scored(range(3), 9)
    with pytest.raises(UserError, match="different labels"):
        compare([base], [scored(range(3), 9, end=4.5)])
    for first in (base, as_release_0_1(base)):
        with pytest.raises(UserError, match="different labelled time"):
            compare([first], [scored(range(3), 9, labelled={"v00": [(0, 6)]})])
    stated = scored(range(3), 9, labelled={"v00": [(0, 9)], "v01": [(0, np.inf)]})
    assert compare([base], [stated])["interval"] == [0, 0]


def test_results_of_release_0_1_are_compared_as_far_as_they_allow():
    found = compare([as_release_0_1(scored([], 9))], [scored(range(9), 9)])
    assert "(95% interval +100.00 to +100.00): they differ" in describe_comparison(found)
    assert "Release 0.1 recorded only" in describe_comparison(found)
    assert compare(*([as_release_0_1(scored(hits, 1))] for hits in ([], [0])))["interval"] is None
