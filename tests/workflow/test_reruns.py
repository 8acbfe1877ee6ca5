"""The table of docs/workflow.md, row by row, against the real Snakefile."""

import os
import re
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import pandas as pd
import pytest
import torch
from making import TINY, agt, copy_code, drifting, edit, rules_run, write_video

import agt as api
from agt.pipeline.features.fingerprints import FileFacts
from agt.pipeline.features.sources import Batch, recipe_store
from agt.pipeline.files import read_json
from agt.pipeline.results.locks import lock_runs

TARGET = "results/d/report.html"
FROM_SCORE = {"score", "report"}
FROM_DETECT = FROM_SCORE | {"package", "detect"}
FROM_TRAIN = FROM_DETECT | {"train"}
NAMES = ["007", "a {b} $(c); 'd'", "v2", "tést"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A folder with a whole run from video, and its own copy of the code to change."""
    root = tmp_path_factory.mktemp("finished")
    copy_code(root / "code")
    data = root / "data/d"
    for seed, name in enumerate(NAMES):
        write_video(data / f"videos/{name}.mp4", drifting(50, seed=seed))
    (data / "annotations.csv").write_text(
        "video,start,end,label\n" + "".join(f"{n},1,3,=1+1\n" for n in NAMES)
    )
    splits = zip(NAMES, ["train", "train", "validation", "test"], strict=True)
    (data / "videos.csv").write_text("video,split\n" + "".join(f"{n},{s}\n" for n, s in splits))
    (data / "config.yaml").write_text(
        TINY.replace("16", "32") + "features: {weights: imagenet, size: 32}\n"
    )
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
    for path in set(re.findall(r"\S+/batch-\w+\.json", text)):
        batch = Batch.model_validate(read_json(Path(path)))
        for video, recipe in product(batch.videos, batch.recipes):
            if not recipe_store(batch.root, recipe).find(FileFacts().fingerprint(video)):
                extractions.add((video.name, recipe.stream))
    return rules_run(text) - {"prepare", "extract"}, extractions


def of(videos, streams=("rgb", "flow")):
    return {(video, stream) for video in videos for stream in streams}


def test_changes_that_rerun_nothing(folder):
    for file in (
        "extract/video/decode.py",
        "train/loop.py",
        "eval/metrics/scoring.py",
        "pipeline/dataset/load.py",
    ):
        edit(Path("code/agt", file), '"""', '# a comment\n"""Another docstring. ')
    Path("data/d/videos/007.mp4").touch()
    assert "Nothing to be done" in agt("run", TARGET, "--cores", "1", "--set", "compute.device=cpu")
    planned("--set", "train.lr=0.5")  # and a dry run changes nothing
    assert planned() == (set(), set())


def test_a_plain_copy_of_the_folder_reruns_nothing(finished, tmp_path):
    subprocess.run(["cp", "-r", finished, copy := tmp_path / "my lab {1}"], check=True)
    for name in ("map.json", ".work/test.parquet", "model.pt", ".work/weights.pt"):
        (copy / "results/d" / name).touch()  # each input is now newer than its output
    assert (copy / "results/d/model.pt").stat().st_size > 1e6  # past Snakemake's usual checksums
    assert "Nothing to be done" in agt(
        "run", TARGET, cwd=copy, env={"PYTHONPATH": str(copy / "code")}
    )


@pytest.mark.parametrize(
    ("file", "rules"),
    [
        ("eval/report/page.py", {"report"}),
        ("eval/metrics/precision.py", FROM_SCORE),
        ("train/soft_nms.py", FROM_DETECT),
        ("train/recipes/default_loss.py", FROM_TRAIN),
        ("train/model/queries.py", FROM_TRAIN),
    ],
)
def test_changed_code(folder, file, rules):
    with Path("code/agt", file).open("a") as source:
        source.write("CHANGED = True\n")
    assert planned() == (rules, set())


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
def test_changed_settings(folder, setting, rules, extractions):
    assert planned("--set", setting) == (rules, extractions)


def test_without_snakemakes_records_nothing_is_stale_and_nothing_long_is_repeated(folder):
    before = Path("results/d/detections.csv").read_text()
    shutil.rmtree(".snakemake")
    assert planned("--set", "train.lr=1e-4") == (FROM_TRAIN, set())
    assert "extract" not in rules_run(agt("run", TARGET, "--verbose", "--set", "score.tiou=[0.2]"))
    assert list(read_json(Path("results/d/map.json"))["mAP"]) == ["0.2"]
    assert "trained already" in Path("results/d/logs/train.log").read_text()
    assert Path("results/d/detections.csv").read_text() == before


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
    text = agt("run", TARGET, check=False)
    assert "1 of 2 videos could not be read" in text.splitlines()[-2]  # the cause comes last
    assert "CalledProcessError" not in text
    assert planned() == (FROM_TRAIN, of(["v2"]))
    assert len(list(Path().glob("results/d/features/*/_replaced/007-*"))) == 2  # nothing is deleted


def test_predict_gives_the_workflows_detections_from_the_checkpoint_alone(finished, tmp_path):
    shutil.copy(finished / "results/d/model.pt", tmp_path)
    video = finished / "data/d/videos/tést.mp4"
    agt("predict", "model.pt", video, "--all", "-o", "all.csv", cwd=tmp_path)
    assert (tmp_path / "all.csv").read_text() == (finished / "results/d/detections.csv").read_text()
    candidates = pd.read_csv(tmp_path / "all.csv")
    threshold = torch.load(tmp_path / "model.pt", weights_only=True)["threshold"]
    assert threshold == read_json(finished / "results/d/.work/test.json")["graphs"][0]["threshold"]
    events = api.predict(tmp_path / "model.pt", video, threshold=0)
    assert 1 < len(events) < len(candidates)
    assert events["start"].is_monotonic_increasing
    agt("run", "results/d/events.csv", cwd=(copied := shutil.copytree(finished, tmp_path / "copy")))
    assert len(api.predict(tmp_path / "model.pt", video, tmp_path / "own.csv"))
    assert (tmp_path / "own.csv").read_text() == (copied / "results/d/events.csv").read_text()
    # A model without a grammar goes by its threshold: with one between its events, the better stay.
    saved = torch.load(tmp_path / "model.pt", weights_only=True)
    torch.save(
        saved | {"grammar": None, "threshold": float(events["score"].mean())},
        tmp_path / "strict.pt",
    )
    better = events[events["score"] >= events["score"].mean()].reset_index(drop=True)
    assert 0 < len(better) < len(events)
    pd.testing.assert_frame_equal(api.predict(tmp_path / "strict.pt", video), better)


def test_settings_that_cannot_train_are_refused_before_anything_is_deleted(folder):
    assert "must divide model.width" in agt("run", TARGET, "--set", "model.heads=5", check=False)
    assert planned() == (set(), set())


def test_a_stage_is_given_the_labels_that_were_planned_whatever_is_saved_later(folder):
    labels = Path("data/d/annotations.csv")
    labels.write_text(planned_text := labels.read_text() + "tést,3.5,4.5,=1+1\n")
    command = [sys.executable, "-P", "-m", "agt", "run", "--verbose", "results/d/map.json"]
    with subprocess.Popen(
        [*command, "--forcerun", "prepare"], stderr=subprocess.PIPE, text=True
    ) as run:
        assert any("Job stats" in line for line in run.stderr)
        labels.write_text(planned_text.replace("tést,1,3", "007,4,4.5"))
        run.communicate()
    labels.write_text(planned_text)
    assert read_json(Path("results/d/map.json"))["instances"] == 2
    assert planned() == ({"report"}, set())


def test_only_a_live_workflow_on_the_same_run_is_in_the_way_and_no_lock_is_cleared(folder):
    other = Path(".snakemake/locks/0.output.lock")  # some other Snakefile's, still running
    other.write_text("elsewhere.txt\n")
    lock = lock_runs(["d"])
    assert "Another workflow" in agt("run", "results/d/features.json", check=False)
    agt("run", "results/d/paper/features.json")
    lock.release()
    agt("run", "results/d/features.json")
    assert other.exists()


def test_a_dangling_link_is_named(folder):
    Path("data/d/videos/v2.mp4").unlink()
    Path("data/d/videos/v2.mp4").symlink_to("/unmounted/v2.mp4")
    assert "v2.mp4: it is a link to /unmounted/v2.mp4, which is not" in agt(
        "run", TARGET, check=False
    )
