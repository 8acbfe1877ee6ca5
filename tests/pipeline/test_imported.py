"""Features that were made elsewhere."""

import os
import pickle

import h5py
import numpy as np
import pytest
import torch
from making import checked, drifting, feature_dataset, write_video

from agt import UserError
from agt.extract.arrays import describe_array
from agt.pipeline.dataset.batches import FeaturePlan
from agt.pipeline.features.fingerprints import FileFacts
from agt.pipeline.features.join import JoinedShards
from agt.pipeline.media.arrays import ArrayFile
from agt.pipeline.settings.config import Config
from agt.pipeline.snapshots import FOLDER
from agt.workflow.stages.data import extract


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def imported(folder, **overrides):
    """The sources' names, and each video's joined shards."""
    dataset = checked(folder, **overrides)
    dataset.problems.stop_on_errors()
    settings = Config(folder, {k.replace("__", "."): v for k, v in overrides.items()}).settings()
    plan = FeaturePlan(dataset, settings, folder / "store", FileFacts())
    for batch in plan.batches(dataset.videos, 500):
        extract(FOLDER / f"batch-{batch}.json", 1, "cpu")
        (FOLDER / f"batch-{batch}.done").touch()
    assert plan.batches(dataset.videos, 500) == []
    listed = plan.shards(dataset.videos)
    return listed["sources"], {name: JoinedShards(one) for name, one in listed["videos"].items()}


def two_videos(folder, listing="video,split,duration\na,train,10\nb,test,10\n"):
    (folder / "videos.csv").write_text(listing)
    (folder / "annotations.csv").write_text("video,start,end,label\na,6,9,x\nb,6,9,x\n")


def save(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".npy":
        np.save(path, array)
    elif path.suffix == ".npz":
        np.savez_compressed(path, feats=array, fps=25, timestamps=np.arange(len(array)))
    elif path.suffix == ".pt":
        torch.save(torch.tensor(array).bfloat16(), path)
    else:
        with h5py.File(path, "w") as file:
            file["inner/features"] = array


def test_published_features_import_with_each_videos_own_rate(tmp_path):
    for stream, value in (("RGB", 1), ("flow", 2)):
        for name, other in (("a", 0), ("b", 4)):
            save(
                tmp_path / f"features/{stream}/{name}.npy",
                np.full((70 - value, 3), value + other, "f2"),
            )
    two_videos(tmp_path, "video,split,fps\na,train,30\nb,test,25\n")
    sources, videos = imported(tmp_path, imported={"stride": 4, "window": 16, "unit": "frames"})
    assert sources == ["rgb", "flow"]
    for name, fps in (("a", 30), ("b", 25)):
        assert (videos[name].info.stride, videos[name].info.window) == pytest.approx(
            (4 / fps, 16 / fps)
        )
    assert videos["a"].rows(0, 69).tolist() == [[1, 1, 1, 2, 2, 2]] * 69


def test_named_folders_of_any_format_and_rate_are_all_joined(tmp_path):
    two_videos(tmp_path)
    sizes = {"pose": (".npz", 40), "rgb": (".npy", 10), "sound": (".pt", 20), "Depth": (".h5", 5)}
    for value, (source, (ending, rows)) in enumerate(sizes.items()):
        for name, other in (("a", 0), ("b", 8)):
            save(
                tmp_path / f"features/{source}/{name}{ending}",
                np.full((rows, 1), value + other, "f"),
            )
    sources, videos = imported(tmp_path)
    assert sources == ["rgb", "Depth", "pose", "sound"]
    assert videos["a"].rows(0, 99).tolist() == [[1, 3, 0, 2]] * 40
    kept = videos["a"].paths
    assert imported(tmp_path, imported__sources="pose")[1]["a"].paths == [kept[2]]
    assert imported(tmp_path, features__streams="flow")[0] == ["Depth", "pose", "sound"]
    (tmp_path / "features/pose/b.npz").unlink()
    with pytest.raises(UserError, match="features/pose has no file of this name"):
        imported(tmp_path)


def test_folders_that_the_labels_name_hold_videos_and_are_no_sources(tmp_path):
    for value, day in enumerate(("day1", "day2", "day3", "day4")):
        save(tmp_path / f"features/{day}/cam.npy", np.full((10, 2), value))
    (tmp_path / "videos.csv").write_text(
        "video,split,duration\nday1/cam,train,10\nday2/cam,test,10\n"
    )
    (tmp_path / "annotations.csv").write_text(
        "video,start,end,label\nday1/cam,6,9,x\nday2/cam,6,9,x\n"
    )
    sources, videos = imported(tmp_path)
    assert (sources, list(videos)) == (["imported"], ["day1/cam", "day2/cam"])


def test_one_hdf5_file_may_hold_every_video(tmp_path):
    two_videos(tmp_path)
    (tmp_path / "features").mkdir()
    with h5py.File(tmp_path / "features/all.hdf5", "w") as file:
        file["a/c3d_features"], file["b"] = np.ones((10, 2)), np.zeros((10, 2))
    videos = imported(tmp_path)[1]
    assert {name: one.rows(0, 10).mean() for name, one in videos.items()} == {"a": 1, "b": 0}


def test_arrays_are_joined_with_the_videos_own_features_when_asked(tmp_path):
    two_videos(tmp_path)
    for seed, name in enumerate("ab"):
        write_video(tmp_path / f"videos/{name}.mp4", drifting(20, seed=seed), fps=2)
        save(tmp_path / f"features/{name}.npy", np.full((50, 1), seed + 7))
    features = {"weights": "imagenet", "size": 32, "streams": "rgb"}
    assert imported(tmp_path, features=features)[0] == ["imported"]
    sources, videos = imported(tmp_path, features=features, imported__with_video=True)
    rows = videos["b"].rows(0, 99)
    assert (sources, rows.shape, set(rows[:, -1])) == (["rgb", "imported"], (50, 2049), {8})


@pytest.mark.parametrize(
    "timing", ["{stride: 4, window: 16}", "{stride: 16, window: 16, unit: frames, fps: 30}"]
)
def test_rows_that_do_not_span_their_video_stop_the_run(tmp_path, timing):
    folder = feature_dataset(tmp_path / "d", ["train", "test"], f"imported: {timing}")
    (folder / "videos.csv").write_text("video,split\nv0,train\nv1,test\n")
    write_video(folder / "videos/v0.mp4", drifting(30), fps=1)
    (error,) = checked(folder).problems.errors
    assert "v0.npy: its 64 rows cover" in error and "the video lasts 30.0 s" in error


@pytest.mark.parametrize("kept", [21, 58])
def test_an_array_that_was_cut_short_is_not_stretched(tmp_path, kept):
    folder = feature_dataset(tmp_path / "d")
    np.save(folder / "features/v2.npy", np.load(folder / "features/v2.npy")[:kept])
    (error,) = checked(folder).problems.errors
    assert f"v2.npy: it has {kept} rows for 32.0 s, where the others would have 64" in error


def test_rows_may_follow_each_videos_frame_rate_or_be_one_number(tmp_path):
    folder = feature_dataset(tmp_path / "d")
    rows = [f"v{n},{'test' if n > 3 else 'train'},{32 if n else 64}" for n in range(6)]
    (folder / "videos.csv").write_text("\n".join(["video,split,duration", *rows]))
    assert checked(folder).problems.errors == []
    np.save(folder / "features/v1.npy", np.ones((128, 8)))
    assert len(checked(folder).problems.errors) == 2
    rates = (f"{row},{fps}" for row, fps in zip(rows, (15, 60, 30, 30, 30, 30), strict=True))
    (folder / "videos.csv").write_text("\n".join(["video,split,duration,fps", *rates]))
    assert checked(folder).problems.errors == []


def test_durations_in_frames_stop_the_run(tmp_path):
    folder = feature_dataset(tmp_path / "d")
    (folder / "videos.csv").write_text((folder / "videos.csv").read_text().replace(",32", ",800"))
    assert "durations not in seconds" in checked(folder).problems.errors[0]
    write_video(folder / "videos/v0.mp4", drifting(32), fps=1)
    assert "lasts 32.0 s, but its listed duration is 800" in checked(folder).problems.errors[0]


def test_bad_arrays_are_refused_and_pickles_are_not_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    np.save(tmp_path / "objects.npy", np.array([[Trap()]]))
    np.savez(tmp_path / "objects.npz", np.array([[Trap()]]))
    torch.save(Trap(), tmp_path / "zipped.pt")
    for ending in ("npy", "npz", "pt", "h5"):
        (tmp_path / f"pickle.{ending}").write_bytes(pickle.dumps(Trap(), 2))
        (tmp_path / f"empty.{ending}").touch()
    np.save(tmp_path / "flat.npy", np.zeros(4))
    np.save(tmp_path / "wide.npy", np.zeros((1, 70_000), "f2"))
    np.savez(tmp_path / "two.npz", rgb=np.ones((2, 2)), flow=np.ones((2, 2)))
    np.save(tmp_path / "huge.npy", [[1e300]])
    for path in list(tmp_path.iterdir()):
        with pytest.raises(UserError):
            describe_array(ArrayFile("v", path))
    assert not (tmp_path / "ran").exists()


def test_nan_features_stop_the_check(tmp_path):
    folder = feature_dataset(tmp_path / "d")
    rows = np.load(folder / "features/v3.npy")
    rows[40, 5] = np.nan
    np.save(folder / "features/v3.npy", rows)
    (error,) = checked(folder).problems.errors
    assert "v3.npy: row 40, column 5 (from 0) is NaN" in error


def test_a_shard_keeps_its_path_when_a_new_video_takes_its_name(tmp_path):
    folder = feature_dataset(tmp_path / "d")
    before = imported(folder)[1]["v0"]
    (folder / "features/v0.npy").rename(folder / "features/old.npy")
    np.save(folder / "features/v0.npy", np.ones((64, 8)))
    with (folder / "videos.csv").open("a") as file:
        file.write("old,train,32\n")
    videos = imported(folder)[1]
    assert videos["old"].paths == before.paths != videos["v0"].paths
    assert np.array_equal(before.rows(0, 64), np.load(folder / "features/old.npy"))
