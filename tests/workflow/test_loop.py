"""What a lab does after training: predict on new recordings, correct them, and train again."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
import torch
from making import TINY, agt, drifting, edit, feature_dataset, write_video
from safetensors.torch import save_file

import agt as api
from agt.extract.backbones.i3d_r50 import load
from agt.pipeline.features.recipe import feature_recipes
from agt.pipeline.files import read_json
from agt.pipeline.settings.features import Features

MODEL = Path("results/lab/model.pt")
LIGHT = {"features": {"weights": "imagenet", "size": 32, "streams": "rgb"}}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Three videos, two of one name, and a backbone whose weights are the user's own file."""
    root = tmp_path_factory.mktemp("trained")
    weights = load(feature_recipes(Features(weights="imagenet"))[0]).state_dict()
    save_file({name: value.half() for name, value in weights.items()}, root / "own.safetensors")
    for seed, name in enumerate(("a", "day1/cam", "day2/cam")):
        write_video(root / f"data/lab/videos/{name}.mp4", drifting(50, seed=seed))
    (root / "data/lab/videos.csv").write_text(
        "video,split\na,train\nday1/cam,train\nday2/cam,test\n"
    )
    rows = "".join(
        f"{name},1,2.5,walk\n{name},3,4.5,rest\n" for name in ("a", "day1/cam", "day2/cam")
    )
    (root / "data/lab/annotations.csv").write_text(f"video,start,end,label\n{rows}")
    features = "features: {weights: own.safetensors, size: 32, streams: rgb}\n"
    (root / "data/lab/config.yaml").write_text(TINY + features)
    agt("run", "results/lab/map.json", cwd=root)
    return root


@pytest.fixture
def folder(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(trained, tmp_path / "copy"))


def shards():
    return {
        path: path.stat().st_mtime_ns for path in Path("results").glob("lab/features/*/*.parquet")
    }


def test_predict_correct_and_train_again_without_extracting_again(folder):
    new = write_video(Path("data/lab/videos/night.mp4"), drifting(50, seed=7))
    draft = Path("data/lab/annotations/night.eaf")
    events = api.predict(MODEL, new, draft, threshold=0)
    made = shards()
    assert len(made) == 4 and len(events) > 1
    assert "night" in agt("run", "results/lab/map.json", check=False)  # nobody has looked at it
    text = draft.read_text()
    last = re.findall(r'TIME_VALUE="(\d+)"', text)[-1]
    draft.write_text(f'TIME_VALUE="{int(last) - 1}"'.join(text.rsplit(f'TIME_VALUE="{last}"', 1)))
    with pytest.raises(api.UserError, match="somebody's work"):
        api.predict(MODEL, new, draft)
    agt("run", "results/lab/map.json")
    assert re.search(r"train +3 +\S+ +(\d+)", Path("results/lab/check.txt").read_text())[1] == str(
        4 + len(events)
    )
    assert shards() == made


def test_unlabelled_videos_get_events_and_summaries_and_change_no_score(folder):
    write_video(Path("data/lab/videos/night.mp4"), drifting(30, seed=7))
    scores = Path("results/lab/map.json").read_text()
    agt("run", *(f"results/lab/{name}" for name in ("events.csv", "summary.csv", "report.html")))
    assert Path("results/lab/map.json").read_text() == scores
    summary = pd.read_csv("results/lab/summary.csv")
    assert summary[["video", "label", "observed"]].to_numpy().tolist() == [
        [video, label, seconds]
        for video, seconds in (("day2/cam", 5), ("night", 3))
        for label in ("rest", "walk")
    ]
    agt("summarise", "results/lab/events.csv")
    pd.testing.assert_frame_equal(pd.read_csv("summary.csv"), summary)
    assert "night" in Path("results/lab/report.html").read_text()


def test_a_video_has_its_datasets_name_whatever_else_is_given(folder):
    agt("predict", MODEL, "data/lab/videos/day2/cam.mp4", "--all", "-o", "all.csv")
    assert set(pd.read_csv("all.csv")["video"]) == {"day2/cam"}
    scored = api.score("data/lab", "all.csv").attrs["mAP"]
    assert scored == read_json(Path("results/lab/map.json"))["mAP"]
    with pytest.raises(api.UserError, match="could be day1/cam, day2/cam"):
        api.score("data/lab", pd.read_csv("all.csv").assign(video="cam"))


def test_the_backbones_weights_travel_inside_the_model(folder):
    (content,) = torch.load(MODEL, weights_only=True)["backbone_files"].values()
    assert content.numpy().tobytes() == Path("own.safetensors").read_bytes()
    wanted = pd.read_csv("results/lab/detections.csv")
    shutil.move(MODEL, "alone.pt")
    Path("own.safetensors").unlink()
    found = api.predict("alone.pt", "data/lab/videos/day2/cam.mp4", candidates=True)
    pd.testing.assert_frame_equal(found, wanted)


def test_no_output_replaces_an_input_or_a_persons_work(folder):
    labels, video = Path("data/lab/annotations.csv"), "data/lab/videos/a.mp4"
    before = labels.read_text()
    for _ in range(2):  # its own output, unchanged
        api.predict(MODEL, video, "out.csv", threshold=0)
        api.score("data/lab", "results/lab/detections.csv", "map.json")
    edit(Path("out.csv"), "\na,", "\na,0")
    Path("drafts").mkdir()
    Path("drafts/a.eaf").write_text("a week's work")
    for attempt, cause in [
        (lambda: api.predict(MODEL, video, labels), "somebody's work"),
        (lambda: api.predict(MODEL, video, "out.csv"), "somebody's work"),
        (lambda: api.predict(MODEL, "data/lab/videos", "drafts.eaf"), "a.eaf is not as this"),
        (lambda: api.predict(MODEL, video, video), "inputs"),
        (lambda: api.score("data/lab", "out.csv", "out.csv"), "inputs"),
        (lambda: api.score("data/lab", "out.csv", labels), "inputs"),
        (lambda: api.summarise("out.csv", "out.csv"), "inputs"),
    ]:
        with pytest.raises(api.UserError, match=cause):
            attempt()
    assert "--overwrite" in agt("check", "data/lab", "-o", labels, check=False)
    assert labels.read_text() == before
    agt("check", "data/lab", "-o", "out.csv", "--overwrite")
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), pd.read_csv(labels), check_dtype=False)
    with pytest.raises(api.UserError, match="somebody's work"):  # agt wrote it, but as labels
        api.predict(MODEL, video, "out.csv")


def test_a_killed_predict_keeps_what_was_done_and_says_what_was_not(folder):
    for seed in range(8):
        write_video(Path(f"night/{seed}.mp4"), drifting(20 if seed == 0 else 200, seed=seed + 10))
    words = ["predict", MODEL, "night", "-o", "out.csv", "--cores", "1", "--threshold", "1"]
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "agt", *words], start_new_session=True
    ) as run:
        while not Path("out.videos.csv").exists():
            assert run.poll() is None
            time.sleep(0.01)
        os.killpg(run.pid, signal.SIGKILL)
    status = pd.read_csv("out.videos.csv").set_index("video")
    assert (status["status"][0], status["events"][0], status["status"][7]) == (
        "done",
        0,
        "not done",
    )
    kept = shards()
    agt(*words)
    assert set(pd.read_csv("out.videos.csv")["status"]) == {"done"}
    assert kept.items() < shards().items() and len(shards()) == 3 + 8


def test_the_events_are_drawn_on_the_video_once(folder):
    api.predict(MODEL, "data/lab/videos/a.mp4", "drawn.mp4", threshold=0)
    with av.open("drawn.mp4") as container:
        assert sum(1 for _ in container.decode(video=0)) == 50
    drawn = Path("drawn.mp4").stat().st_mtime_ns
    api.predict(MODEL, "data/lab/videos/a.mp4", "drawn.mp4", threshold=0)
    assert Path("drawn.mp4").stat().st_mtime_ns == drawn


def test_two_cages_in_one_file_are_as_the_two_cut_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cages = {"left": drifting(30, 96, seed=1), "right": drifting(30, 96, seed=2)}
    write_video(
        Path("data/d/videos/both.mp4"), list(map(np.hstack, zip(*cages.values(), strict=True)))
    )
    Path("data/d/videos.csv").write_text(
        'video,file,crop,split\nleft,both.mp4,"0,0,96,96",train\nright,both,"96,0,96,96",test\n'
    )
    Path("data/d/annotations.csv").write_text("video,start,end,label\nleft,1,2,a\nright,1,2,a\n")
    Path("data/d/config.yaml").write_text(str(LIGHT))
    assert agt("run", "results/d/features.json", "--verbose").count("rule extract:") == 1
    assert len(list(Path("results/d/crops").glob("*.jpg"))) == 2
    cropped = read_json(Path("results/d/features.json"))["rgb"]
    api.extract([write_video(Path(f"{name}.mp4"), cages[name]) for name in cages], "apart", LIGHT)
    rows = {
        (where, name): np.stack(api.read_features(where, name)["feature"]).ravel()
        for where in (cropped, "apart")
        for name in cages
    }

    def cosine(a, b):
        return rows[a] @ rows[b] / np.linalg.norm(rows[a]) / np.linalg.norm(rows[b])

    assert min(cosine((cropped, name), ("apart", name)) for name in cages) > 0.99
    assert cosine((cropped, "left"), ("apart", "right")) < 0.95


def test_a_model_of_imported_features_predicts_from_arrays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    feature_dataset(Path("data/d"), config=TINY + "imported: {stride: 0.5, window: 0.5}")
    agt("run", "results/d/detections.csv")
    wanted = pd.read_csv("results/d/detections.csv")
    torch.save(torch.from_numpy(np.load("data/d/features/v5.npy")), "v5.pt")
    found = api.predict("results/d/model.pt", ["data/d/features/v4.npy", "v5.pt"], candidates=True)
    pd.testing.assert_frame_equal(found, wanted)
    np.save("narrow.npy", np.ones((9, 3)))
    with pytest.raises(api.UserError, match="3 wide, not 8"):
        api.predict("results/d/model.pt", "narrow.npy")
