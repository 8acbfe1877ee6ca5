"""Times each feature through each interface, on a small input and a large one, with peak memory.

python benchmarks/interfaces.py [clips | hd | length | stages | arrays | scoring | labels]...

Each part is run twice, with `large` false and true, and prints rows of docs/performance.md.
"""

import shutil
import struct
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from generated import dataset, noise_features, panning_video, random_segments
from measure import AGT, measured

from agt.pipeline.digests import PACKAGE

SNAKEMAKE = (sys.executable, "-m", "snakemake", "-s", PACKAGE / "workflow/Snakefile", "-c", "all")
# A small frame and a short schedule make the networks cheap, so that everything else shows.
LIGHT = {"features.weights": "imagenet", "features.streams": "rgb", "features.size": 32}
SET_LIGHT = ("--set", *(f"{key}={value}" for key, value in LIGHT.items()))
BRIEF = {"train.steps": 20, "model.members": 1}
STAGES = {
    "prepare": "check.txt",
    "import": "features.json",
    "train, 20 steps": "training.json",
    "package": "model.pt",
    "detect": "detections.csv",
    "score": "map.json",
    "report": "report.html",
    "summary": "summary.csv",
    "submission": "submission",
}

Commands = Iterator[tuple[str, tuple]]  # a row's name, and what to time


def python(call: str) -> tuple[str, ...]:
    return sys.executable, "-P", "-c", f"import agt; agt.{call}"


def names(count: int) -> list[str]:
    return [f"v{index}" for index in range(count)]


def video_dataset(root: Path, count: int, seconds: float, width: int = 160, fps: int = 8) -> None:
    """data/d, with its network converted beforehand."""
    first = panning_video(root / "data/d/videos/v0.mp4", seconds, width, fps)
    for number, video in enumerate(names(count)[1:]):  # each differs by a box that players skip
        spare = struct.pack(">I4sI", 12, b"free", number)
        first.with_stem(video).write_bytes(first.read_bytes() + spare)
    dataset(root / "data/d", names(count), seconds, LIGHT | BRIEF, each=2)
    blink = panning_video(root / "blink.mp4", 0)
    measured(*AGT, "extract", blink, "-o", root / "blink", *SET_LIGHT)


def extracting() -> Commands:
    yield "`agt extract`", (*AGT, "extract", "data/d/videos", "-o", "one", *SET_LIGHT)
    yield "`agt.extract`", python(f"extract('data/d/videos', 'two', {LIGHT})")
    yield "`snakemake` to features.json", (*SNAKEMAKE, "results/d/features.json")


def clips(root: Path, large: bool) -> Commands:
    """Five-second clips: 2, and 500."""
    video_dataset(root, 500 if large else 2, 5)
    yield "`agt check`", (*AGT, "check", "data/d")
    yield from extracting()
    yield "`agt.read_features`", python("read_features('one')")
    shutil.rmtree(root / "results/d/features/_index")  # as if other code had made the shards
    yield "`snakemake`, checking stored features", (*SNAKEMAKE, "results/d/features.json")


def hd(root: Path, large: bool) -> Commands:
    """Two 30-second videos: 160 pixels wide at 8 fps, and 1080p at 60 fps."""
    video_dataset(root, 2, 30, *((1920, 60) if large else ()))
    yield from extracting()


def length(root: Path, large: bool) -> Commands:
    """One video: a minute, and an hour."""
    video_dataset(root, 2, 20)
    measured(*SNAKEMAKE, "results/d/model.pt", cwd=root)
    panning_video(root / "long.mp4", 3600 if large else 60, 64, 2)
    yield "`agt extract`", (*AGT, "extract", "long.mp4", "-o", "one", *SET_LIGHT)
    yield (
        "`agt predict` to ELAN",
        (*AGT, "predict", "results/d/model.pt", "long.mp4", "-o", "a.eaf"),
    )
    yield "`agt.predict`, with those features", python("predict('results/d/model.pt', 'long.mp4')")


def stages(root: Path, large: bool) -> Commands:
    """64-wide features of 20 videos, and of 4,120: ten times THUMOS14 in hours and labels."""
    videos = names(4120 if large else 20)
    noise_features(root / "data/d", videos, 400, 64)
    sweep = {"experiments": {"rules": {"sweep": {"train.seed": [0, 1]}}}}
    dataset(root / "data/d", videos, 213, BRIEF | sweep)
    for stage, target in STAGES.items():
        yield f"`snakemake`: {stage}", (*SNAKEMAKE, f"results/d/{target}")
    yield "`snakemake`: nothing to do", (*SNAKEMAKE, "results/d/report.html")
    shutil.rmtree(root / "results")
    yield "`agt run`: all, to the report", (*AGT, "run", "results/d/report.html")
    yield "`agt run`: a sweep of two seeds", (*AGT, "run", "results/d/rules/table.md")
    yield "`agt compare`", (*AGT, "compare", *root.glob("results/d/rules/*/map.json"))


def arrays(root: Path, large: bool) -> Commands:
    """2048-wide features of one video: an hour, and ten hours."""
    noise_features(root / "data/d", names(2), 400, 2048)
    timing = {"imported": {"stride": 0.533, "window": 1.067}}
    dataset(root / "data/d", names(2), 213, BRIEF | timing)
    measured(*SNAKEMAKE, "results/d/model.pt", cwd=root)
    noise_features(root / "new", ["long"], 67_500 if large else 6750, 2048)
    yield "`agt predict --all`", (*AGT, "predict", "results/d/model.pt", "new", "--all")
    yield "`agt.predict`", python("predict('results/d/model.pt', 'new')")


def scoring(root: Path, large: bool) -> Commands:
    """3,358 labels, and detections: 23,324, and a million."""
    random_segments(names(212), 3358, 200).to_csv(root / "labels.csv", index=False)
    found = random_segments(names(212), 1_000_000 if large else 23_324, 200, seed=1)
    found["score"] = np.random.default_rng(2).random(len(found)).round(6)
    found.to_csv(root / "found.csv", index=False)
    yield "`agt score`", (*AGT, "score", "--annotations", "labels.csv", "--detections", "found.csv")
    yield "`agt.score`", python("score('labels.csv', 'found.csv')")


def labels(root: Path, large: bool) -> Commands:
    """Videos with seven labels each: 20, and 9,848 as in Charades."""
    count = 9848 if large else 20
    video_dataset(root, count, 30, 640)
    dataset(root / "data/d", names(count), 30, {}, each=7)
    yield "`snakemake --dry-run`", (*SNAKEMAKE, "--dry-run", "results/d/map.json")
    yield "`snakemake --dry-run` again", (*SNAKEMAKE, "--dry-run", "results/d/map.json")
    yield "`agt check`, CSV", (*AGT, "check", "data/d")
    (root / "data/d/annotations.csv").unlink()
    table = random_segments(names(count), 7 * count, 30)
    table.to_excel(root / "data/d/annotations.xlsx", index=False)
    yield "`agt check`, Excel", (*AGT, "check", "data/d")
    yield "`agt --help`", (*AGT, "--help")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (clips, hd, length, stages, arrays, scoring, labels)}
    for part in (parts[name] for name in sys.argv[1:] or parts):
        costs = defaultdict(list)
        for large in (False, True):
            with tempfile.TemporaryDirectory() as scratch:
                for name, command in part(Path(scratch), large):
                    costs[name].append(measured(*command, cwd=Path(scratch)))
                    print(name, costs[name][-1], file=sys.stderr)
        print(f"| **{part.__doc__}** | | |")
        for name, (small, big) in costs.items():
            print(f"| {name} | {small} | {big} |", flush=True)
