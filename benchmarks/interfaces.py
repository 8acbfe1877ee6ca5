"""Times each feature through each interface, on a small input and a large one, with peak memory.

python benchmarks/interfaces.py [extraction | scoring | detection | planning | workflow]...
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import AGT, measured, panning_video

from agt.eval.scoring import score_detections
from agt.pipeline.digests import PACKAGE
from agt.pipeline.settings import Score

SNAKEMAKE = (sys.executable, "-m", "snakemake", "-s", PACKAGE / "workflow/Snakefile", "-c", "all")
# A small frame makes the network cheap, so that everything around it shows.
LIGHT = {"weights": "imagenet", "streams": "rgb", "size": 32}


def show(what: str, *command: object, cwd: Path) -> None:
    print(f"{what:58}{measured(*command, cwd=cwd)}", flush=True)


def python(call: str) -> tuple[str, ...]:
    return sys.executable, "-P", "-c", f"import agt; agt.{call}"


def random_segments(videos: list[str], count: int, seconds: float, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    start = rng.uniform(0, 0.9 * seconds, count).round(2)
    end = start + (rng.uniform(0.1, 1, count) * min(seconds / 10, 10)).round(2)
    label = [f"class {number}" for number in rng.integers(20, size=count)]
    return pd.DataFrame(
        {"video": np.resize(videos, count), "start": start, "end": end, "label": label}
    )


def dataset(folder: Path, videos: list[str], seconds: float, config: dict, each: int = 15) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    splits = np.resize(["train", "test"], len(videos))
    listed = pd.DataFrame({"video": videos, "split": splits, "duration": seconds})
    listed.to_csv(folder / "videos.csv", index=False)
    random_segments(videos, each * len(videos), seconds).to_csv(
        folder / "annotations.csv", index=False
    )
    (folder / "config.yaml").write_text(str(config))


def noise_features(folder: Path, videos: list[str], rows: int, width: int) -> None:
    (folder / "features").mkdir(parents=True)
    rng = np.random.default_rng(0)
    for video in videos:
        np.save(folder / "features" / video, rng.standard_normal((rows, width), np.float32))


def extraction(root: Path) -> None:
    settings = [f"features.{key}={value}" for key, value in LIGHT.items()]
    measured(
        *AGT,
        "extract",
        panning_video(root / "first.mp4", 1),
        "-o",
        root / "first",
        "--set",
        *settings,
    )
    cases = {
        "2 videos of 30 s": (2, 30, 160, 8),
        "2 videos of 30 s, 1080p at 60 fps": (2, 30, 1920, 60),
        "500 clips of 5 s": (500, 5, 160, 8),
    }
    for number, (name, (count, seconds, width, fps)) in enumerate(cases.items()):
        folder, names = root / f"data/d{number}", [f"v{index}" for index in range(count)]
        first = panning_video(folder / "videos/v0.mp4", seconds, width, fps)
        for video in names[1:]:
            shutil.copy(first, first.with_stem(video))
        dataset(folder, names, seconds, {"features": LIGHT}, each=2)
        out = root / f"out{number}"
        show(
            f"{name}: agt extract",
            *AGT,
            "extract",
            first.parent,
            "-o",
            out,
            "--set",
            *settings,
            cwd=root,
        )
        show(f"{name}: snakemake", *SNAKEMAKE, f"results/d{number}/features.json", cwd=root)
        show(f"{name}: agt check", *AGT, "check", folder, cwd=root)
        show(f"{name}: read_features", *python(f"read_features('{out}')"), cwd=root)
    for minutes in (1, 60):
        video = panning_video(root / f"long{minutes}.mp4", 60 * minutes, 64, 2)
        call = f"extract('{video}', 'long', {{'features': {LIGHT}}})"
        show(f"one video of {minutes} min: agt.extract", *python(call), cwd=root)


def scoring(root: Path) -> None:
    videos = [f"v{index}" for index in range(212)]
    labels = random_segments(videos, 3358, 200)
    labels.to_csv(root / "labels.csv", index=False)
    for count in (23_324, 1_000_000):
        found = random_segments(videos, count, 200, seed=1)
        found["score"] = np.random.default_rng(2).random(count).round(6)
        found.to_csv(root / "found.csv", index=False)
        started = time.process_time()
        settings = Score(tiou=(0.3, 0.4, 0.5, 0.6, 0.7), bootstrap=0)
        score_detections(found, labels.assign(ignore=False), dict.fromkeys(videos), settings)
        print(
            f"{count:,} detections: the evaluator alone, {time.process_time() - started:.2f} CPU-s"
        )
        files = "--annotations", "labels.csv", "--detections", "found.csv"
        show(f"{count:,} detections: agt score", *AGT, "score", *files, cwd=root)
        show(
            f"{count:,} detections: agt.score",
            *python("score('labels.csv', 'found.csv')"),
            cwd=root,
        )


def detection(root: Path) -> None:
    folder, videos = root / "data/wide", ["a", "b"]
    noise_features(folder, videos, 400, 2048)
    timing = {"stride": 0.533, "window": 1.067}
    dataset(
        folder, videos, 213, {"imported": timing, "train": {"steps": 4}, "model": {"members": 1}}
    )
    measured(*SNAKEMAKE, "results/wide/model.pt", cwd=root)
    for hours in (1, 10):
        noise_features(root / f"{hours}h", ["long"], 6750 * hours, 2048)
        words = "predict", "results/wide/model.pt", f"{hours}h", "--all"
        show(f"{hours} h of 2048-wide features: agt predict", *AGT, *words, cwd=root)
    call = "predict('results/wide/model.pt', '1h')"
    show("1 h of 2048-wide features: agt.predict", *python(call), cwd=root)


def planning(root: Path) -> None:
    videos = [f"v{index}" for index in range(9848)]
    clip = panning_video(root / "clip.mp4", 30, 640, 8)
    (root / "data/many/videos").mkdir(parents=True)
    for video in videos:
        (root / f"data/many/videos/{video}.mp4").hardlink_to(clip)
    dataset(root / "data/many", videos, 30, {}, each=7)
    for when in ("first", "again"):
        show(
            f"plan 9,848 videos, {when}: snakemake -n",
            *SNAKEMAKE,
            "-n",
            "results/many/map.json",
            cwd=root,
        )
    show("agt --help", *AGT, "--help", cwd=root)


def workflow(root: Path) -> None:
    for count, command in ((20, (*AGT, "run")), (200, SNAKEMAKE)):
        folder, videos = root / f"data/w{count}", [f"v{index}" for index in range(count)]
        noise_features(folder, videos, 400, 64)
        dataset(folder, videos, 213, {"train": {"steps": 20}, "model": {"members": 1}})
        target, name = (
            f"results/w{count}/report.html",
            "agt run" if "run" in command else "snakemake",
        )
        show(f"{count} videos' features to a report, 20 steps: {name}", *command, target, cwd=root)
        show(f"{count} videos, nothing to do: {name}", *command, target, cwd=root)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (extraction, scoring, detection, planning, workflow)}
    for chosen in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[chosen](Path(scratch))
