"""The benchmarks' generated inputs."""

import os
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd


def panning_video(
    path: Path, seconds: float, width: int = 320, fps: int = 30, seed: int = 0
) -> Path:
    """A 16:9 H.264 video, with B-frames, of a texture that drifts."""
    height = width * 9 // 32 * 2
    rng = np.random.default_rng(seed)
    layers = (rng.integers(0, 86, (n, 2 * n, 3), np.uint8) for n in (4, 20, 120))
    texture = sum(cv2.resize(layer, (width, height)) for layer in layers)
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(os.fspath(path), "w") as container:
        stream = container.add_stream("libx264", fps, {"preset": "superfast"})
        stream.codec_context.width, stream.codec_context.height = width, height
        for index in range(max(1, round(seconds * fps))):
            picture = np.roll(texture, index * width // (8 * fps), axis=1)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    return path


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
