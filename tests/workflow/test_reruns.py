"""The table of docs/workflow.md, row by row, against the real Snakefile."""

import os
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from making import TINY, agt, drifting, edit, write_video

import agt as api
from agt.pipeline.digests import PACKAGE
from agt.pipeline.files import read_json

TARGET = "results/d/report.html"
FROM_SCORE = {"score", "report"}
FROM_DETECT = FROM_SCORE | {"package", "detect"}
FROM_TRAIN = FROM_DETECT | {"train"}
NAMES = ["007", "a {b} $(c); 'd'", "v2", "tést"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A folder with a whole run from video, and its own copy of the code to change."""
    root = tmp_path_factory.mktemp("finished")
    for part in ("pipeline", "extract", "train", "eval", "workflow"):
        shutil.copytree(PACKAGE / part, root / "code/agt" / part)
    for name in ("__init__.py", "__main__.py"):
        shutil.copy(PACKAGE / name, root / "code/agt")
    data = root / "data/d"
    for seed, name in enumerate(NAMES):
        write_video(data / f"videos/{name}.mp4", drifting(50, seed=seed))
    (data / "annotations.csv").write_text(
        "video,start,end,label\n" + "".join(f"{n},1,3,=1+1\n" for n in NAMES)
    )
    splits = zip(NAMES, ["train", "train", "validation", "test"], strict=True)
    (data / "videos.csv").write_text("video,split\n" + "".join(f"{n},{s}\n" for n, s in splits))
    (data / "config.yaml").write_text(TINY + "features: {weights: imagenet, size: 32}\n")
    for shadow in ("train.py", "eval.py", "agt.py", "torch.py"):  # the user's own scripts
        (root / shadow).write_text("raise SystemExit('the wrong module was imported')")
    agt("run", TARGET, cwd=root, env={"PYTHONPATH": str(root / "code")})
    return root


@pytest.fixture
def folder(finished, tmp_path, monkeypatch):
    shutil.copytree(finished, tmp_path / "copy")
    monkeypatch.chdir(tmp_path / "copy")
    monkeypatch.setenv("PYTHONPATH", str(Path("code").absolute()))
    return tmp_path / "copy"


def planned(*words):
    """The rules that would run, besides the check, and the (video, stream) pairs to extract."""
    text = agt("run", TARGET, "--dry-run", *words)
    extractions = set()
    for ticket in map(read_json, map(Path, set(re.findall(r"\S+/extract-\w+\.json", text)))):
        for folder in map(Path, ticket["folders"]):
            made = "".join(path.name for path in folder.glob("*"))
            missing = [one["video"] for one in ticket["sources"] if one["fingerprint"] not in made]
            extractions |= {(video, folder.name.split("-")[0]) for video in missing}
    return set(re.findall(r"rule (\w+):", text)) - {"prepare", "extract"}, extractions


def of(videos, streams=("rgb", "flow")):
    return {(video, stream) for video in videos for stream in streams}


def test_changes_that_rerun_nothing(folder):
    for file in (
        "extract/video/decode.py",
        "train/loss.py",
        "eval/metrics/scoring.py",
        "pipeline/dataset/load.py",
    ):
        edit(Path("code/agt", file), '"""', '# a comment\n"""Another docstring. ')
    Path("data/d/videos/007.mp4").touch()
    assert "Nothing to be done" in agt("run", TARGET, "--cores", "1", "--set", "compute.device=cpu")
    shutil.rmtree(".snakemake")
    planned("--set", "train.lr=0.5")  # and a dry run changes nothing
    assert planned() == (set(), set())


@pytest.mark.parametrize(
    ("file", "rules", "extractions"),
    [
        ("eval/report/page.py", {"report"}, set()),
        ("eval/metrics/precision.py", FROM_SCORE, set()),
        ("train/soft_nms.py", FROM_DETECT, set()),
        ("train/loss.py", FROM_TRAIN, set()),
        ("train/model/queries.py", FROM_TRAIN, set()),
        ("extract/video/flow.py", FROM_TRAIN, of(NAMES, ["flow"])),
        ("extract/video/decode.py", FROM_TRAIN, of(NAMES)),
    ],
)
def test_changed_code(folder, file, rules, extractions):
    with Path("code/agt", file).open("a") as source:
        source.write("CHANGED = True\n")
    assert planned() == (rules, extractions)
    if extractions:
        assert f"Kept {len(extractions)} shards" in agt("keep-features", "results/d")
        assert planned()[1] == set()


@pytest.mark.parametrize(
    ("setting", "rules", "extractions"),
    [
        ("score.tiou=[0.5]", FROM_SCORE, set()),
        ("score.protocol=thumos14-toolkit", FROM_SCORE, set()),
        ("detect.suppression=1", FROM_DETECT, set()),
        ("train.lr=1e-4", FROM_TRAIN, set()),
        ("features.flow=tvl1", FROM_TRAIN, of(NAMES, ["flow"])),
    ],
)
def test_changed_settings_even_without_snakemakes_records(folder, setting, rules, extractions):
    assert planned("--set", setting) == (rules, extractions)
    shutil.rmtree(".snakemake")
    assert planned("--set", setting) == (rules, extractions)


def test_changed_labels(folder):
    edit(Path("data/d/annotations.csv"), "tést,1,3", "tést,1,4")
    assert planned() == (FROM_SCORE, set())
    edit(Path("data/d/annotations.csv"), "007,1,3", "007,1,4")
    assert planned() == (FROM_TRAIN, set())


@pytest.mark.parametrize(
    ("split", "rules"), [("train", FROM_TRAIN), ("test", FROM_SCORE | {"detect"})]
)
def test_an_added_video(folder, split, rules):
    write_video(Path("data/d/videos/new.mp4"), drifting(9))
    edit(Path("data/d/videos.csv"), "007,", f"new,{split}\n007,")
    assert planned() == (rules, of(["new"]))


def test_a_deleted_shard(folder):
    next(Path().glob("results/d/features/flow-*/007-*")).unlink()
    assert planned() == (FROM_TRAIN, of(["007"], ["flow"]))


def test_a_video_replaced_by_an_older_file_and_an_unreadable_one(folder):
    os.utime(write_video(Path("data/d/videos/007.mp4"), drifting(45, seed=9)), (1e9, 1e9))
    assert planned() == (FROM_TRAIN, of(["007"]))
    Path("data/d/videos/v2.mp4").write_text("not a video")
    assert "1 of 2 videos could not be read" in agt("run", TARGET, check=False)
    assert planned() == (FROM_TRAIN, of(["v2"]))
    assert len(list(Path().glob("results/d/features/*/_replaced/007-*"))) == 2  # nothing is deleted


def test_predict_gives_the_workflows_detections_from_the_checkpoint_alone(finished, tmp_path):
    shutil.copy(finished / "results/d/model.pt", tmp_path)
    video = finished / "data/d/videos/tést.mp4"
    agt("predict", "model.pt", video, "--all", "-o", "all.csv", cwd=tmp_path)
    assert (tmp_path / "all.csv").read_text() == (finished / "results/d/detections.csv").read_text()
    candidates = pd.read_csv(tmp_path / "all.csv")
    threshold = torch.load(tmp_path / "model.pt", weights_only=True)["threshold"]
    assert api.predict(tmp_path / "model.pt", video)["score"].ge(threshold).all()
    events = api.predict(tmp_path / "model.pt", video, threshold=0)
    assert 0 < len(events) < len(candidates)
    assert events["start"].is_monotonic_increasing
