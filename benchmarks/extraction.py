"""Times `agt extract` in each mode against the plain two-stream pytorchvideo loop, in one run.

python benchmarks/extraction.py [VIDEO] [--only NAME ...] [--memory]

Without a video, one is drawn. With a GPU, it is timed too, by the clock and not in CPU time.
"""

import argparse
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from generated import panning_video
from measure import AGT, Cost, measured

import agt
from agt.extract.backbones.inputs import network_input
from agt.extract.backbones.load import load_backbone
from agt.extract.video.sampling import sampled
from agt.pipeline.features.backbones import HOP
from agt.pipeline.features.recipe import feature_recipes
from agt.pipeline.media.containers import VideoFile
from agt.pipeline.settings.features import Features

PLAIN_CHUNKS = 4
ROWS_A_SECOND = Features().fps / HOP
MODES = {
    "fast": ["features.mode=fast"],
    "accurate": ["features.mode=accurate"],
    "i3d": [],
    "i3d-continuous": ["features.continuous=true"],
    "i3d-int8": ["features.precision=int8"],
    "i3d-int8-continuous": ["features.precision=int8", "features.continuous=true"],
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
    """The eager module on one ready chunk at a time: its RGB rows, and its seconds for a row.

    A row is two chunks of the same shape, one for each stream. Decoding and flow are not counted.
    """
    recipe = feature_recipes(Features(weights=str(weights)))[0]
    network = load_backbone(recipe).to(device)
    with sampled(VideoFile(video.stem, video), recipe) as sampler:
        pictures = [sample.picture for sample in islice(sampler, 4 * PLAIN_CHUNKS + 4)]
    clip = torch.from_numpy(network_input(pictures, recipe)).permute(3, 0, 1, 2)[None].to(device)
    chunks = [clip[:, :, 4 * row : 4 * row + 8].contiguous() for row in range(PLAIN_CHUNKS)]
    torch.set_num_threads(1)
    clock = time.process_time if device == "cpu" else time.perf_counter
    with torch.inference_mode():
        network(chunks[0]).cpu()
        started = clock()
        rows = [network(chunk).mean((2, 3, 4))[0].cpu().numpy() for chunk in chunks]
    return np.stack(rows), 2 * (clock() - started) / PLAIN_CHUNKS


def extraction(video: Path, output: Path, cores: int | None, *settings: str) -> Cost:
    limit = ["--cores", cores] if cores else []
    return measured(*AGT, "extract", video, "-o", output, *limit, "--set", *settings)


def compare(folder: Path, video: Path, device: str, names: list[str]) -> None:
    weights = trained_looking_weights(folder / "weights.pt")
    exact, after = plain_loop(weights, video, device)
    cores = 1 if device == "cpu" else None
    for name in names:
        output = folder / f"{device} {name}"
        settings = f"features.weights={weights}", f"compute.device={device}", *MODES[name]
        # The first run converts the network, and calibrates it. The second is the start-up alone.
        first, start, whole = (
            extraction(path, output, cores, *settings)
            for path in (folder / "first.mp4", folder / "blink.mp4", video)
        )
        # A machine's speed drifts, so the plain loop is timed on both sides of each mode.
        before, after = after, plain_loop(weights, video, device)[1]
        plain = (before + after) / 2
        rows = np.stack(agt.read_features(output, video.stem)["feature"])
        spent, starting = (cost.cpu_seconds if cores else cost.seconds for cost in (whole, start))
        each = (spent - starting) / (len(rows) - 1)
        said = (
            f"{device}, {name}: {1000 * each:.1f} ms a row, plain {1000 * plain:.0f}: "
            f"{plain / each:.1f} times, or {plain * len(rows) / spent:.1f} with start-up "
            f"({starting:.1f} s); {1 / ROWS_A_SECOND / each:.2f} times real time; "
            f"{whole.peak_mb:.0f} MB; first run {first}"
        )
        if name.startswith("i3d"):
            ours = torch.tensor(rows[:PLAIN_CHUNKS, : exact.shape[1]])
            said += f"; least cosine {torch.cosine_similarity(ours, torch.tensor(exact)).min():.6f}"
        print(said, flush=True)


def two_cores(folder: Path, video: Path, names: list[str]) -> None:
    for name in names:
        for cores in (1, 2):
            settings = "features.weights=imagenet", "compute.device=cpu", *MODES[name]
            for path in (folder / "first.mp4", video):
                cost = extraction(path, folder / f"{name} on {cores}", cores, *settings)
            print(f"{name} on {cores} core(s): {cost}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", nargs="?", type=Path)
    parser.add_argument("--only", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--memory", action="store_true", help="compare one core with two instead")
    asked, gpu = parser.parse_args(), torch.cuda.is_available()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        panning_video(folder / "first.mp4", 2, seed=1)
        panning_video(folder / "blink.mp4", 0)
        video = asked.video or panning_video(folder / "drawn.mp4", 300 if gpu else 50)
        if asked.memory:
            return two_cores(folder, video, asked.only)
        if gpu:
            compare(folder, video, "cuda", [name for name in asked.only if "int8" not in name])
        compare(folder, video, "cpu", asked.only)


if __name__ == "__main__":
    main()
