import time
import timeit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import checked, drifting, edit, feature_dataset, write_video

from agt import UserError
from agt.pipeline.dataset.annotations import read_labels
from agt.pipeline.dataset.names import Matcher, short_names
from agt.pipeline.dataset.splits import stable_split
from agt.pipeline.problems import Problems
from agt.pipeline.settings.config import Config, validated
from agt.pipeline.settings.schema import Split


def test_every_problem_is_shown_at_once_with_its_row(tmp_path):
    folder = feature_dataset(tmp_path / "d")
    with (folder / "annotations.csv").open("a") as file:
        file.write("v9,1,2,a\nv0,5,4,a\nv0,1,2,A\nv0,30,40,a\nv0,50,60,a\nv0,1,2,rare\nv0,3,3,a\n")
    (folder / "features/v1.npy").write_bytes(b"junk")
    problems = checked(folder).problems
    wanted = [
        "row 21: it ends at 4 s",
        "row 22: the label 'A'",
        "row 20: there is no video 'v9'",
        "v1.npy",
    ]
    assert [part in error for part, error in zip(wanted, problems.errors, strict=True)] == [
        True
    ] * 4
    notes = "\n".join(problems.notes)
    for note in (
        "overrun their video, cut there: 1",
        "past the end of their video, left out: 1",
        "test split: 2 (A, rare)",
        "point events",
    ):
        assert note in notes


@pytest.mark.parametrize(("factor", "unit"), [(25, "frames"), (1000, "milliseconds")])
def test_times_in_another_unit_stop_the_run(tmp_path, factor, unit):
    folder = feature_dataset(tmp_path / "d")
    rows = [f"v{n},{s * factor},{(s + 5) * factor},a\n" for n in range(6) for s in (2, 20)]
    (folder / "annotations.csv").write_text("video,start,end,label\n" + "".join(rows))
    assert f"look like {unit}" in checked(folder).problems.errors[0]


def test_a_listed_video_that_is_missing_is_an_error(tmp_path):
    folder = feature_dataset(tmp_path / "d")
    (folder / "features/v4.npy").unlink()
    assert "videos.csv, row 6: there is no video 'v4'" in checked(folder).problems.errors[0]


def test_awkward_names_find_their_videos(tmp_path):
    names = ["007.mp4", "NA.mp4", "é {x} $y.mp4", "a/same.mp4", "b/same.mp4", "deep/take.2.MOV"]
    for name in names:
        write_video(tmp_path / "videos" / name, drifting(2, seed=names.index(name)), codec="mpeg4")
    (tmp_path / "videos/._007.mp4").write_text("what a Mac leaves behind")
    written = ["7", "NA", "e\u0301 {x} $y", "a\\same.mp4", "C:/lab/b/same", "Take.2"]
    (tmp_path / "annotations.csv").write_text(
        "video,start,end,label\n" + "".join(f"{w},0,0.1,a\n" for w in written)
    )
    dataset = checked(tmp_path)
    assert list(dataset.labels["video"]) == ["007", "NA", "é {x} $y", "a/same", "b/same", "take.2"]
    assert not dataset.problems.errors + dataset.problems.unreadable
    with pytest.raises(UserError, match="could be a/same, b/same"):
        Matcher(short_names(names)).match("same")


@given(st.lists(st.text("abcdef", min_size=1, max_size=4), min_size=2, max_size=12, unique=True))
def test_adding_a_video_moves_no_other(names):
    pins, before = {}, {}
    for count in range(2, len(names) + 1):
        after = stable_split(set(names[:count]), Split(), pins)
        assert before.items() <= after.items()
        assert set(after.values()) == {"train", "test"}
        before = after


def test_a_made_split_keeps_groups_together(tmp_path):
    folder = feature_dataset(tmp_path / "d", ["train"] * 12)
    rows = "".join(f"v{n},animal {n % 4},32\n" for n in range(12))
    (folder / "videos.csv").write_text(f"video,group,duration\n{rows}")
    pairs = {(video.group, video.split) for video in checked(folder).videos}
    assert (len(pairs), len({split for _, split in pairs})) == (4, 2)


def test_a_later_rate_wins_over_an_earlier_frame_step(tmp_path):
    (tmp_path / "config.yaml").write_text("features: {frame_step: 4}")
    assert Config(tmp_path).settings().features.frame_step == 4
    assert Config(tmp_path, {"features.fps": 5}).settings().features.frame_step is None
    with pytest.raises(UserError, match="unit to frames"):
        validated({"imported": {"stride": 4, "window": 16, "fps": 30}})


@pytest.mark.parametrize(
    ("preset", "counts"),
    [
        ("thumos14", {"train": (200, 3007), "test": (212, 3358)}),
        ("multithumos", {"train": (200, 18482), "test": (213, 20208)}),
        ("charades", {"train": (1000, 6108), "test": (1863, 16691)}),
        ("epic100", {"train": (20, 4000), "test": (138, 9668)}),
    ],
)
def test_the_benchmarks_own_files(shared, preset, counts):
    problems = Problems()
    found = read_labels(shared / preset, validated({"preset": preset}), problems)
    for split, wanted in counts.items():
        videos = {entry.video for entry in found.videos if entry.split == split}
        labels = [label for label in found.labels if label.video in videos and not label.ignore]
        assert (len(videos), len(labels)) == wanted
    assert not problems.errors


def test_settings_are_layered_in_order(tmp_path):
    folder = tmp_path / "epic100"
    folder.mkdir()
    (folder / "config.yaml").write_text(
        "train:\n  lr: 1e-4\n  seed: 1\nmodel:\nexperiments:\n"
        "  big: {recipe: paper, train.seed: 2, model: {width: 64}, sweep: {model.heads: [2, 4]}}\n"
    )
    settings = Config(folder, {"model": {"width": "32"}}).settings("big", "model.heads-2")
    assert (settings.score.protocol, settings.model.queries) == ("epic100", 1200)
    assert (settings.train.lr, settings.train.seed, settings.model.heads, settings.model.width) == (
        1e-4,
        2,
        2,
        32,
    )
    assert settings.features.backbone == "inception_i3d"
    assert Config(folder).settings().features.backbone == "i3d_r50"
    edit(folder / "config.yaml", "seed: 1", "sead: 1")
    with pytest.raises(UserError, match=r"no setting train\.sead\. Did you mean train\.seed\?"):
        Config(folder).settings()
    with pytest.raises(UserError, match=r"features\.precision is 'int4'"):
        validated({"features.precision": "int4"})


def two_days(folder, config=""):
    for seed, name in enumerate(("day1/cam", "day1/010", "day1/8")):
        write_video(folder / f"videos/{name}.mp4", drifting(2, seed=seed))
    (folder / "annotations").mkdir()
    (folder / "annotations/one.csv").write_text(
        "video,start,end,label\nday1/cam,0,0.1,a\n8,0,0.1,a\n"
    )
    (folder / "annotations/TWO_test.TXT").write_text("video,start,end,label\n010,0,0.1,a\n")
    (folder / "config.yaml").write_text(config)
    return folder


def test_a_missing_videos_labels_do_not_land_on_its_namesake(tmp_path):
    edit(two_days(tmp_path) / "annotations/one.csv", "8,", "day2/cam,")
    assert "there is no video 'day2/cam'" in checked(tmp_path).problems.errors[0]
    (tmp_path / "videos/day1/cam.mp4").rename(tmp_path / "videos/cam.mp4")
    assert "both lead to the one video cam" in checked(tmp_path).problems.errors[0]


@pytest.mark.parametrize(("written", "left"), [("day1/cam", {"010", "8"}), ("010", {"8", "cam"})])
def test_an_excluded_video_goes_with_its_labels(tmp_path, written, left):
    dataset = checked(two_days(tmp_path, f"split: {{exclude: [{written}, typo]}}"))
    assert {video.name for video in dataset.videos} == set(dataset.labels["video"]) == left
    assert dataset.problems.errors == ["split.exclude: there is no video 'typo'"]


def test_settings_that_would_be_lost_are_refused(tmp_path):
    with pytest.raises(UserError, match=r"sweeps model\.heads"):
        Config(tmp_path, {"model": {"heads": 4}}).members("ablate-heads")
    (tmp_path / "config.yaml").write_text("train: {lr: 1}\ntrain: {seed: 1}\n")
    with pytest.raises(UserError, match="train is given twice"):
        Config(tmp_path)


def test_making_a_split_is_not_quadratic():
    def seconds(count):
        groups = set(map(str, range(count)))
        return min(
            timeit.repeat(
                lambda: stable_split(groups, Split(), {}),
                timer=time.process_time,
                number=1,
                repeat=3,
            )
        )

    assert seconds(32_000) < 64 * seconds(2000)  # 16 times if linear, and up to 256 if not
