import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import found_table, label_table

import agt
from agt.eval.exports.submissions import write_submission
from agt.eval.metrics.precision import mean_average_precision
from agt.eval.metrics.protocols import rank_frames, rank_segments
from agt.eval.metrics.scoring import averaged_thresholds, score_detections
from agt.eval.metrics.threshold import best_threshold
from agt.pipeline.dataset.readers.detections import read_detections
from agt.pipeline.detections import write_csv
from agt.pipeline.settings.config import Config, validated
from agt.pipeline.settings.score import Score

VIDEOS = {"u": 25.0, "v": 12.5, "w": 20.0}
segment = st.tuples(
    st.sampled_from("uvw"), st.integers(0, 12), st.integers(1, 8), st.sampled_from("ab")
)
segment = segment.map(lambda s: (s[0], float(s[1]), float(s[1] + s[2]), s[3]))
truths = st.lists(segment, min_size=1, max_size=10)
founds = st.lists(
    st.tuples(segment, st.integers(1, 9)).map(lambda s: (*s[0], s[1] / 10)), max_size=20
)


def overlap(a, b):
    shared = max(0, min(a[2], b[2]) - max(a[1], b[1])) * (a[0] == b[0])
    return shared / (a[2] - a[1] + b[2] - b[1] - shared)


def naive_ap(found, true, threshold, toolkit, ambiguous=()):
    found = sorted(found, key=lambda one: -one[4])
    hits = [False] * len(found)
    if toolkit:
        for action in true:
            free = [
                i
                for i in range(len(found))
                if not hits[i] and overlap(found[i], action) > threshold
            ]
            if free:
                hits[max(free, key=lambda i: overlap(found[i], action))] = True
        hits = [
            hit
            for hit, one in zip(hits, found, strict=True)
            if hit or not any(overlap(one, a) for a in ambiguous)
        ]
    else:
        free = list(true)
        for index, one in enumerate(found):
            near = [j for j, action in enumerate(free) if overlap(one, action) >= threshold]
            if near:
                hits[index] = bool(free.pop(max(near, key=lambda j: (overlap(one, free[j]), j))))
    precision = [sum(hits[: i + 1]) / (i + 1) for i in range(len(hits))]
    return sum(
        precision[i] if toolkit else max(precision[i:]) for i in range(len(hits)) if hits[i]
    ) / len(true)


@given(founds, truths, st.lists(segment, max_size=2), st.booleans())
def test_the_fast_evaluator_equals_a_naive_one(found, true, ambiguous, toolkit):
    labels = pd.concat([label_table(true), label_table(ambiguous).assign(ignore=True)])
    ranked = rank_segments(found_table(found), labels, list(VIDEOS), [0.25, 0.5], toolkit)
    assert set(ranked) == {one[3] for one in true}
    for label, ranking in ranked.items():
        of_class = [[one for one in rows if one[3] == label] for rows in (found, true)]
        wanted = [naive_ap(*of_class, threshold, toolkit, ambiguous) for threshold in (0.25, 0.5)]
        assert ranking.average_precision()[0] == pytest.approx(wanted)


@given(founds, truths, st.lists(st.integers(1, 3), min_size=3, max_size=3))
def test_a_resampling_equals_scoring_copies_of_the_videos(found, true, counts):
    found = [(*one[:4], one[4] + index / 1000) for index, one in enumerate(found)]
    copies = dict(zip(VIDEOS, counts, strict=True))
    many = [
        [(f"{r[0]}{n}", *r[1:]) for r in rows for n in range(copies[r[0]])]
        for rows in (found, true)
    ]
    names = [f"{video}{n}" for video in VIDEOS for n in range(3)]
    wanted = mean_average_precision(
        rank_segments(found_table(many[0]), label_table(many[1]), names, [0.5])
    )
    ranked = rank_segments(found_table(found), label_table(true), list(VIDEOS), [0.5])
    assert mean_average_precision(ranked, np.array([counts], float)) == pytest.approx(wanted)


@given(founds, truths)
def test_charades_follows_its_official_script(found, true):
    def covering(rows, video, moment, label):
        return [r for r in rows if (r[0], r[3]) == (video, label) and r[1] <= moment <= r[2]]

    moments = [
        (video, (j - 1) / 25 * length) for video, length in VIDEOS.items() for j in range(1, 26)
    ]
    for label, ranking in rank_frames(found_table(found), label_table(true), VIDEOS).items():
        scores = [max((r[4] for r in covering(found, *at, label)), default=0) for at in moments]
        order = sorted(range(len(moments)), key=lambda index: -scores[index])
        hits = np.array([bool(covering(true, *moments[index], label)) for index in order])
        wanted = (hits.cumsum() / np.arange(1, 76))[hits].sum() / hits.sum()
        assert ranking.average_precision()[0, 0] == pytest.approx(wanted)


def test_epic_scores_verbs_nouns_and_actions(tmp_path):
    labels = label_table([("u", 0, 4, "0 take, 2 plate"), ("u", 5, 9, "1 put, 2 plate")])
    found = found_table([("u", 0, 4, "0 take, 3 cup", 0.5), ("u", 5, 9, "1 put, 2 plate", 0.9)])
    write_submission(found, VIDEOS, "epic100", tmp_path)
    for table in (found, read_detections(tmp_path / "test.json")):
        tasks = score_detections(table, labels, VIDEOS, Score(protocol="epic100"))["tasks"]
        assert {task: one["average_mAP"] for task, one in tasks.items()} == {
            "action": 0.5,
            "verb": 1,
            "noun": 0.5,
        }


def test_average_recall_ignores_classes_and_counts_by_video():
    labels = label_table([("u", 0, 4, "a"), ("u", 6, 9, "a"), ("v", 0, 4, "a"), ("w", 0, 4, "a")])
    found = found_table([("u", 0, 4, "b", 0.9), ("u", 6, 9, "a", 0.8), ("v", 0, 2, "a", 0.1)])
    recall = score_detections(found, labels, VIDEOS, Score())["average_recall"]
    assert (recall["1"], recall["10"]) == pytest.approx((1.6 / 4, 2.6 / 4))


@pytest.mark.parametrize(
    ("config", "given", "averaged"),
    [("", {}, [0.3, 0.4, 0.5, 0.6, 0.7]),
     ("", {"score.tiou": [0.5, 0.7, 0.95]}, [0.5, 0.7, 0.95]),
     ("score: {tiou: [0.1, 0.5]}", {}, [0.1, 0.5]),
     ("preset: epic100", {}, [0.1, 0.2, 0.3, 0.4, 0.5]),
     ("preset: epic100", {"score.tiou": [0.5, 0.75]}, [0.5, 0.75]),
     ("score: {average: [0.5, 0.7]}", {"score.tiou": [0.5, 0.7, 0.95]}, [0.5, 0.7]),
     ("preset: activitynet", {}, [0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95])],
)  # fmt: skip
def test_the_thresholds_that_are_named_are_averaged(tmp_path, config, given, averaged):
    (tmp_path / "config.yaml").write_text(config)
    settings = Config(tmp_path, given).settings()
    assert averaged_thresholds(settings.score) == averaged
    assert validated(settings.plain()) == settings


def test_a_preset_applies_to_a_bare_file(tmp_path):
    (tmp_path / "labels.csv").write_text("video,start,end,label\nu,0,100,a\n")
    given = tmp_path / "labels.csv", found_table([("u", 0, 72, "a", 1)])
    assert agt.score(*given, settings={"preset": "activitynet"}).attrs["average_mAP"] == 0.5
    assert agt.score(*given, tiou=[0.5, 0.7, 0.8, 0.95]).attrs["average_mAP"] == 0.5


def test_the_threshold_is_half_way_to_the_next_event():
    rows = [
        (70, 74, 0.95),
        (0, 4, 0.9),
        (0, 3, 0.85),
        (23, 25, 0.7),
    ]  # the third repeats the second
    found = found_table([("u", start, end, "a", score) for start, end, score in rows])
    assert best_threshold(found, label_table([("u", 0, 4, "a")])) == pytest.approx(0.8)


@pytest.mark.parametrize("annotations", ["annotations", "thumos14.json", "."])
def test_the_published_thumos14_scores(shared, annotations):
    given = shared / "thumos14" / annotations, shared / "thumos14/scnn_detections.csv"
    result = agt.score(*given, tiou=[0.3, 0.4, 0.5, 0.6, 0.7])
    assert list(result.mean()) == pytest.approx(
        [0.41851, 0.35045, 0.25954, 0.14182, 0.05230], abs=3e-4
    )
    assert (result.attrs["videos"], result.attrs["instances"]) == (212, 3358)
    if annotations != "thumos14.json":  # which lacks the ambiguous segments
        toolkit = agt.score(*given, tiou=[0.5], protocol="thumos14-toolkit")
        assert toolkit.attrs["mAP"]["0.5"] == pytest.approx(0.22487, abs=3e-4)


def test_other_tools_formats_score_alike(tmp_path):
    (tmp_path / "labels.csv").write_text(
        "video,start,end,label\n007.mp4,0,4,Diving\nNA,1,5,Diving\n"
    )
    results = {"007": [{"label": "Diving", "segment": [0, 4], "score": 0.9}], "NA": []}
    files = {
        "d.csv": "score;label;video;start;end\n0,9;Diving;007;0;4\n",
        "d.txt": "007.mp4\t0.0 4.0 26 0.9\n",
        "d.json": json.dumps({"results": results}),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
        assert agt.score(tmp_path / "labels.csv", tmp_path / name).attrs["average_mAP"] == 0.5


@pytest.mark.parametrize(
    ("row", "message"),
    [("x,0,4,a,1", "No detection is in a video"), ("u,0,4,z,1", "No detection has a class"),
     ("u,0,4,a,", "lack a time or a score"), ("u,4,0,a,1", "end before they start")],
)  # fmt: skip
def test_detections_that_cannot_be_meant_are_refused(tmp_path, row, message):
    (tmp_path / "labels.csv").write_text("video,start,end,label\nu,0,4,a\n")
    (tmp_path / "d.csv").write_text(f"video,start,end,label,score\n{row}\n")
    with pytest.raises(agt.UserError, match=message):
        agt.score(tmp_path / "labels.csv", tmp_path / "d.csv")


def test_a_bare_file_is_scored_whole_and_says_so(tmp_path, caplog):
    segments = [{"label": "a", "segment": ends} for ends in ([0, 4], [7, 7])]
    (tmp_path / "labels.json").write_text(json.dumps({"u": {"annotations": segments}}))
    found = found_table([("u", 0, 4, "a", 0.9), ("u", 6, 8, "a", 0.8)])
    scores = agt.score(tmp_path / "labels.json", found, settings={"labels.point_duration": 2})
    assert scores.attrs["average_mAP"] == 1
    assert [text.rpartition(", ")[2] for text in caplog.messages] == ["so all of it is scored"]


@given(st.lists(st.sampled_from(["007", "NA", "=1+1", "'=a", 'a,"b"', "é 1", "1e3"]), max_size=4))
def test_detections_come_back_as_they_were_written(tmp_path_factory, names):
    table = found_table([(name, 0.3, 1.333, name, 1e-6) for name in names])
    write_csv(table, path := tmp_path_factory.mktemp("csv") / "detections.csv")
    pd.testing.assert_frame_equal(read_detections(path), table)
