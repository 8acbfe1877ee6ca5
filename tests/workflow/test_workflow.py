import os
import random
import re
import resource
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
import torch
from making import TINY, agt, edit, feature_dataset, rules_run
from mlflow import MlflowClient
from playwright.sync_api import expect

from agt.pipeline.digests import PACKAGE
from agt.pipeline.files import atomic_write, read_json
from agt.pipeline.tracking.tracker import Tracker
from agt.train.checkpoint import save_tensors

TARGET = "results/d/report.html"
SWEEP = "experiments:\n  seeds: {recipe: paper, model.queries: 9, sweep: {train.seed: [0, 1]}}\n"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    root = tmp_path_factory.mktemp("finished") / "a é%20#?"
    feature_dataset(root / "data/d", config=TINY + SWEEP)
    agt("run", TARGET, "--cores", "1", cwd=root)
    return root


@pytest.fixture
def folder(finished, tmp_path, monkeypatch):
    shutil.copytree(finished, tmp_path / "copy")
    monkeypatch.chdir(tmp_path / "copy")


def client():
    return MlflowClient(f"sqlite:///{Path('mlflow.db').absolute()}")


def assert_same_results(*roots):
    ours, unbroken = (root / "results/d" for root in roots)
    assert (ours / "detections.csv").read_text() == (unbroken / "detections.csv").read_text()
    weights = [torch.load(folder / "model.pt")["weights"] for folder in (ours, unbroken)]
    torch.testing.assert_close(*weights, atol=0, rtol=0)
    scores = [read_json(folder / "map.json") | {"run_id": None} for folder in (ours, unbroken)]
    assert scores[0] == scores[1]


def test_a_changed_setting_makes_a_second_row_and_test_labels_change_no_detection(folder):
    first, detections = (
        read_json(Path("results/d/map.json")),
        Path("results/d/detections.csv").read_text(),
    )
    labels = pd.read_csv("data/d/annotations.csv")
    labels.loc[labels["video"].isin(["v4", "v5"]), ["end", "label"]] = 31, "unseen"
    labels.to_csv("data/d/annotations.csv", index=False)
    agt("run", "results/d/map.json", "--forceall", "--cores", "1", "--set", "score.bootstrap=0")
    assert "trained already" not in Path("results/d/logs/train.log").read_text()
    assert Path("results/d/detections.csv").read_text() == detections

    second = read_json(Path("results/d/map.json"))
    assert list(second["per_class"]) == ["unseen"]
    rows = [client().get_run(result["run_id"]) for result in (first, second)]
    assert len(client().search_runs([rows[0].info.experiment_id])) == 2
    assert [row.data.params["score.bootstrap"] for row in rows] == ["50", "0"]
    assert [row.info.run_name for row in rows] == ["d", "d score.bootstrap=0"]
    params = rows[0].data.params
    assert params["train.lr"] == "0.002"  # a default, under the key that would change it
    assert not [key for key in params if key.startswith(("features.", "split.test"))]
    assert rows[0].data.metrics["mAP/0.5"] == first["mAP"]["0.5"]
    assert {"per_class_AP/a", "per_class_AP/b", "frames/macro_F1"} <= set(rows[0].data.metrics)
    assert min(rows[0].data.metrics, key=str.lower) == "average_mAP"
    assert len(client().get_metric_history(first["run_id"], "loss")) == 8
    artifacts = {file.path for file in client().list_artifacts(first["run_id"])}
    assert {"map.json", "model.pt", "report.html"} <= artifacts
    for result in (first, second):  # this folder is a copy, and both rows' files are its own
        path = Path(client().get_run(result["run_id"]).info.artifact_uri, "map.json")
        assert path.absolute().is_relative_to(Path.cwd()) and read_json(path) == result


def test_a_sweep_shares_features_and_ends_in_a_table(folder):
    text = agt("run", "results/d/seeds/table.md", "results/d/submission", "--verbose")
    assert {"train", "extract"} & rules_run(text) == {"train"}
    results = [read_json(Path(f"results/d/seeds/train.seed-{seed}/map.json")) for seed in (0, 1)]
    row = pd.read_csv("results/d/seeds/table.csv").iloc[0]
    assert row["seeds"] == 2
    assert row["average_mAP"] == pytest.approx(
        50 * sum(r["average_mAP"] for r in results), abs=0.01
    )
    parents = {client().get_run(r["run_id"]).data.tags["mlflow.parentRunId"] for r in results}
    assert [client().get_run(parent).info.run_name for parent in parents] == ["seeds"]
    assert set(read_json(Path("results/d/submission/test.json"))["results"]) == {"v4", "v5"}


def as_from_a_terminal():
    """In a process group of its own, and heeding Ctrl-C, which a background shell turns off."""
    os.setsid()
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_kills_in_every_stage_change_no_result(finished, tmp_path):
    feature_dataset(tmp_path / "data/d")
    rng = random.Random(0)
    for stage in ("prepare", "extract", "train", "package", "detect", "score", "report"):
        command = [sys.executable, "-P", "-m", "agt", "run", TARGET, "--cores", "1", "--verbose"]
        run = subprocess.Popen(
            command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, preexec_fn=as_from_a_terminal
        )
        assert any(f"rule {stage}:" in line for line in run.stderr), f"{stage} did not run"
        log = next(finished.glob(f"results/d/logs/{stage}*.log")).read_text()
        wait = rng.uniform(0.3, 0.8) * float(log.rpartition(" took ")[2].split()[0])
        moment, logs = time.monotonic() + wait, tmp_path / "results/d/logs"
        # If this run is the faster, the kill comes as the stage ends, and not in the next.
        while time.monotonic() < moment and not any(
            " took " in one.read_text() for one in logs.glob(f"{stage}*.log")
        ):
            time.sleep(0.01)
        os.killpg(run.pid, signal.SIGINT if stage == "package" else signal.SIGKILL)
        run.communicate(timeout=120)
    agt("run", TARGET, "--cores", "1", cwd=tmp_path)
    assert_same_results(tmp_path, finished)


def test_a_full_disk_in_every_stage_changes_no_result(finished, tmp_path):
    feature_dataset(tmp_path / "data/d")

    def commands(stages):
        plan = agt("run", TARGET, "--dry-run", "--printshellcmds", "--cores", "1", cwd=tmp_path)
        return re.findall(rf"-m (agt\.workflow\.job \S+ (?:{stages}) .*)", plan)

    def every():  # what the later stages are given is known only once the shards are made
        yield from (early := commands(r"data\.\w+"))
        yield from (late := commands(r"(?!data)\w+\.\w+"))
        assert len(early + late) == 8

    for job in every():
        command = [sys.executable, "-PBm", *shlex.split(job)]
        # Its files stop at 100 bytes, as they would on a full disk. -B spares Python's own.
        full = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, preexec_fn=fill_disk
        )
        assert full.returncode == 1 and "too large" in full.stderr, full.stderr
        assert "Traceback" not in full.stderr, full.stderr
        subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    agt("run", TARGET, "--cores", "1", cwd=tmp_path)
    assert_same_results(tmp_path, finished)
    assert list(tmp_path.rglob("*.partial")) == []


def fill_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


def test_a_full_disk_leaves_the_old_file(tmp_path):
    save_tensors({"old": torch.ones(1)}, tmp_path / "model.pt")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            save_tensors({"new": torch.ones(1 << 20)}, tmp_path / "model.pt")
        with pytest.raises(OSError, match="too large"), atomic_write(tmp_path / "other") as partial:
            partial.write_bytes(bytes(1 << 21))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.name for path in tmp_path.iterdir()] == ["model.pt"]
    assert "old" in torch.load(tmp_path / "model.pt")


def test_a_deleted_row_or_a_dead_server_loses_nothing(folder, monkeypatch):
    curves = [{"step": step, "loss": 1 / step} for step in (1, 2, 3)]
    tracker = Tracker("d", {"lr": 1})
    tracker.open()
    tracker.curves(curves[:1])
    client().delete_experiment(client().get_run(tracker.run_id).info.experiment_id)
    tracker.curves(curves)
    with socket.socket() as closed, monkeypatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{closed.getsockname()[1]}")
        offline = Tracker("d", {"lr": 1})
        offline.open()
        offline.curves(curves)
        offline.finish({}, [])
    assert offline.run_id is None
    later = Tracker("d", {"lr": 1}, tracker.run_id)
    later.open()
    later.curves(curves)
    assert later.run_id != tracker.run_id
    assert [point.step for point in client().get_metric_history(later.run_id, "loss")] == [1, 2, 3]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run results/thumos14/map.json", "annotations/   the per-class text files"),
        ("run results/d/map.json --config train={lrr:\t1}", "Did you mean train.lr?"),
        ("run results/d/nope/map.json", "has no experiment nope"),
        ("check data/absent", "data/absent/ needs"),
        ("extract absent.mp4 -o out", "There is no video at absent.mp4"),
        ("predict results/d/model.pt data/d/videos.csv", "trained on imported features"),
        ("score --annotations data/d --detections absent.csv", "absent.csv"),
    ],
)
def test_a_mistake_gets_a_short_message(finished, words, message):
    text = agt(*(word.replace("\t", " ") for word in words.split(" ")), cwd=finished, check=False)
    assert message in text
    assert len(text.splitlines()) < 12


def test_a_run_shows_a_line_a_stage_and_ends_with_the_scores_and_the_report(folder):
    lines = agt("run", TARGET, "--forcerun", "detect").splitlines()
    assert [line.split()[0] for line in lines[:3]] == ["detect", "score", "report"]
    assert any(line.startswith("Average mAP") for line in lines) and len(lines) < 15
    assert "/#/experiments/1/runs" in lines[-2] and lines[-1] == TARGET


def test_cross_validation_tests_every_video_once_by_a_model_that_saw_none_of_its_group(folder):
    rows = "".join(f"v{n},animal {n // 2},32,train\n" for n in range(6))
    Path("data/d/videos.csv").write_text(f"video,animal,duration,split\n{rows}")
    labels = pd.read_csv("data/d/annotations.csv")
    labels[labels["video"] < "v4"].to_csv("data/d/annotations.csv", index=False)  # a control
    cross = Path("results/d/cross-validation")
    text = agt("run", cross / "report.html", cross / "summary.csv", "--verbose")
    assert "extract" not in rules_run(text)
    scores = read_json(cross / "map.json")
    assert (scores["videos"], scores["instances"], scores["units"]["kind"]) == (6, 12, "group")
    folds = [pd.read_csv(cross / f"fold-{n}/detections.csv") for n in (1, 2, 3)]
    assert [set(fold["video"]) for fold in folds] == [{"v0", "v1"}, {"v2", "v3"}, {"v4", "v5"}]
    pd.testing.assert_frame_equal(
        pd.read_csv(cross / "detections.csv"), pd.concat(folds, ignore_index=True)
    )
    trained_on = re.findall(r"fold-1 .*--labels (\S+)", agt("run", cross / "map.json", "-nFp"))
    assert read_json(Path(trained_on[0]))["videos"] == ["v2", "v3", "v4", "v5"]
    summary = pd.read_csv(cross / "summary.csv")
    assert (len(summary), summary["group"].nunique()) == (6 * 2, 3)


def test_plain_snakemake_names_every_bad_row_before_any_work(folder):
    edit(Path("data/d/annotations.csv"), "v0,", "v77,")
    edit(Path("data/d/annotations.csv"), "v1,", "v1,9")
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "-s",
        PACKAGE / "workflow/Snakefile",
        "-c8",
        TARGET,
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "row 2: there is no video" in done.stderr and "row 5: it ends" in done.stderr
    assert "Traceback" not in done.stderr


def test_the_printed_link_opens_mlflow_on_rows_that_can_be_told_apart(folder, chromium):
    link = agt("run", "results/d/map.json", "--set", "train.lr=0.001").splitlines()[-2].split()[-1]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-P", "-m", "mlflow", "ui", "--port", str(port), "--workers", "1"]
    quiet = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}  # which would start a dozen processes
    server = subprocess.Popen(command, env=os.environ | quiet, start_new_session=True)
    try:
        while server.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.2)
        page = chromium.new_page(viewport={"width": 1366, "height": 768})
        page.route(lambda url: not url.startswith("http://127.0.0.1"), lambda route: route.abort())
        page.goto(link.replace(":5000", f":{port}"), timeout=120_000)
        for name in ("d", "d train.lr=0.001"):
            expect(page.get_by_role("link", name=name, exact=True).last).to_be_visible(
                timeout=120_000
            )
        run_id = read_json(Path("results/d/map.json"))["run_id"]
        artifact = f"http://127.0.0.1:{port}/get-artifact?path=map.json&run_uuid={run_id}"
        assert page.request.get(artifact).json()["run_id"] == run_id
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def test_train_and_report_read_only_what_they_declare(folder):
    report = Path("results/d/report.html")
    agt("run", str(report))
    plan = agt("run", str(report), "--dry-run", "--printshellcmds", "--forcerun", "train")
    jobs = re.findall(
        r"rule (train|report):\n +input: (.*)(?s:.*?)-m (agt\.workflow\.job .*)", plan
    )
    assert [job[0] for job in jobs] == ["train", "report"]
    for rule, inputs, command in jobs:
        # A folder with the declared inputs, the shards that they list, and no more.
        bare = Path(rule)
        shutil.copytree("results/d/features", bare / "results/d/features")
        for name in inputs.split(", "):
            (bare / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(name, bare / name)
        subprocess.run([sys.executable, "-Pm", *shlex.split(command)], cwd=bare, check=True)
    assert ("report" / report).read_bytes() == report.read_bytes()
    assert Path("train/results/d/.work/weights.pt").exists()
