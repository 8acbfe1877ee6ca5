"""Times `agt extract` against the plain pytorchvideo loop, in one run, on the RGB stream.

python benchmarks/extraction.py [VIDEO CALIBRATION_VIDEO]

Without videos, two are drawn. With a GPU, it is timed too, by the clock and not in CPU time.
"""

import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from generated import panning_video
from measure import AGT, measured

import agt
from agt.extract.backbones.inputs import network_input
from agt.extract.backbones.load import load_backbone
from agt.extract.video.sampling import sampled
from agt.pipeline.features.recipe import feature_recipes
from agt.pipeline.media.containers import VideoFile
from agt.pipeline.settings.features import Features

PLAIN_ROWS = 10
BOTH_STREAMS = ["features.weights=imagenet", "compute.device=cpu"]
MODES = {
    "float32": [],
    "float32, continuous": ["features.continuous=true"],
    "int8": ["features.precision=int8"],
    "int8, continuous": ["features.precision=int8", "features.continuous=true"],
}


def trained_looking_weights(path: Path) -> Path:
    """Inflated kernels repeat in time, which OpenVINO exploits. Kinetics' do not, nor do these."""
    state = load_backbone(feature_recipes(Features(weights="imagenet"))[0]).state_dict()
    torch.manual_seed(0)
    for value in state.values():
        if value.ndim == 5:
            value *= 1 + 0.05 * torch.randn_like(value)
    torch.save(state, path)
    return path


def plain_loop(weights: Path, video: Path, device: str) -> tuple[np.ndarray, float]:
    """The eager module on one ready chunk at a time: its features, and its seconds for a row."""
    recipe = feature_recipes(Features(weights=str(weights)))[0]
    network = load_backbone(recipe).to(device)
    with sampled(VideoFile(video.stem, video), recipe) as sampler:
        pictures = [sample.picture for sample in islice(sampler, 4 * PLAIN_ROWS + 4)]
    clip = torch.from_numpy(network_input(pictures, recipe)).permute(3, 0, 1, 2)[None].to(device)
    chunks = [clip[:, :, 4 * row : 4 * row + 8].contiguous() for row in range(PLAIN_ROWS)]
    torch.set_num_threads(1)
    clock = time.process_time if device == "cpu" else time.perf_counter
    with torch.inference_mode():
        network(chunks[0]).cpu()
        started = clock()
        rows = [network(chunk).mean((2, 3, 4))[0].cpu().numpy() for chunk in chunks]
    return np.stack(rows), (clock() - started) / PLAIN_ROWS


def compare(
    folder: Path, video: Path, other: Path, device: str, modes: dict[str, list[str]]
) -> None:
    weights = trained_looking_weights(folder / "weights.pt")
    exact, after = plain_loop(weights, video, device)
    blink = panning_video(folder / "blink.mp4", 0)
    for name, settings in modes.items():
        output = folder / f"{device} {name}"
        cores = ["--cores", "1"] if device == "cpu" else []
        shared = [f"features.weights={weights}", "features.streams=rgb", f"compute.device={device}"]
        options = ["-o", output, *cores, "--set", *shared, *settings]
        # The first run converts the network, and calibrates it. The second is the start-up alone.
        first = other if "int8" in name else panning_video(folder / "first.mp4", 0)
        measured(*AGT, "extract", first, *options)
        start, whole = (measured(*AGT, "extract", path, *options) for path in (blink, video))
        # A machine's speed drifts, so the plain loop is timed on both sides of each mode.
        before, after = after, plain_loop(weights, video, device)[1]
        plain = (before + after) / 2
        rows = np.stack(agt.read_features(output, video.stem)["feature"])
        spent = whole.cpu_seconds - start.cpu_seconds if cores else whole.seconds - start.seconds
        each, ours = spent / (len(rows) - 1), rows[:PLAIN_ROWS]
        cosine = (
            (ours * exact).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(exact, axis=1)
        )
        print(
            f"{device}, {name:20} {1000 * each:6.1f} ms a row, plain {1000 * plain:.1f}: "
            f"{plain / each:5.2f} times, least cosine {cosine.min():.6f}, "
            f"start-up {start.seconds:.1f} s, peak {whole.peak_mb:.0f} MB",
            flush=True,
        )


def two_cores(folder: Path, video: Path) -> None:
    """Both streams of one video, by the clock and without start-up."""
    seconds = []
    for cores in (1, 2):
        options = "-o", folder / f"{cores} cores", "--cores", cores, "--set", *BOTH_STREAMS
        paths = folder / "first.mp4", folder / "blink.mp4", video
        _, start, whole = (measured(*AGT, "extract", path, *options) for path in paths)
        seconds.append(whole.seconds - start.seconds)
        print(f"both streams on {cores} core(s): {whole}", flush=True)
    print(f"two cores are {seconds[0] / seconds[1]:.2f} times as fast as one")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        videos = [Path(name) for name in sys.argv[1:]] or [
            panning_video(folder / f"drawn{seed}.mp4", seconds, seed=seed)
            for seed, seconds in enumerate([300 if torch.cuda.is_available() else 50, 8])
        ]
        if torch.cuda.is_available():
            compare(folder, *videos, "cuda", {"bfloat16": ["features.precision=bfloat16"]})
        compare(folder, *videos, "cpu", MODES)
        two_cores(folder, videos[0])


if __name__ == "__main__":
    main()
