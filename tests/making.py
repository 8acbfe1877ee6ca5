"""Small inputs for the tests, and a way to run the commands."""

import os
import re
import shutil
import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pandas as pd

from agt.extract.arrays import describe_array, import_array
from agt.pipeline.dataset.check import check_dataset
from agt.pipeline.dataset.load import load_dataset
from agt.pipeline.digests import PACKAGE
from agt.pipeline.media.arrays import ArrayFile
from agt.pipeline.settings.config import Config
from agt.train.data.features import VideoFeatures

TINY = "model: {width: 16, heads: 2, members: 1}\ntrain: {steps: 8, batch_size: 2}\nscore: {bootstrap: 50}\n"


def agt(*words, cwd=None, check=True, env=None):
    done = subprocess.run(
        [sys.executable, "-P", "-m", "agt", *map(str, words)],
        cwd=cwd,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (done.returncode == 0) == check, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def write_video(path, pictures, fps=10, codec="libx264", times=None, prepare=None, **options):
    """`times` are in milliseconds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, fps)
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            if times is not None:
                frame.pts, frame.time_base = times[index], Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def drifting(count, size=48, seed=0):
    """Pictures of a smooth texture that moves two pixels to the right in each."""
    import cv2

    coarse = np.random.default_rng(seed).integers(0, 256, (8, 8, 3), np.uint8)
    texture = cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)
    return [np.roll(texture, 2 * index, axis=1) for index in range(count)]


def planted(segments, classes, duration, rng, rate=2, width=8):
    """Simulated features: noise, with channel c raised while an action of class c goes on."""
    rows = max(1, round(duration * rate))
    times = (np.arange(rows) + 0.5) * duration / rows
    features = 0.2 * rng.normal(size=(rows, width))
    for (start, end), channel in zip(segments, classes, strict=True):
        features[(start <= times) & (times < end), channel] += 1
    return features.astype(np.float32)


def as_video(folder, name, features, duration, span=None):
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / f"{name}.npy", features)
    array = ArrayFile(name, folder / f"{name}.npy", duration=duration, span=span)
    import_array(array, folder / f"{name}.parquet")
    return VideoFeatures([folder / f"{name}.parquet"])


def feature_dataset(folder, splits=("train",) * 4 + ("test",) * 2, config=TINY, names=("a", "b")):
    rng = np.random.default_rng(0)
    (folder / "features").mkdir(parents=True)
    labels = []
    for number in range(len(splits)):
        starts = np.array([2, 12, 22]) + rng.integers(0, 4, 3)
        segments, classes = np.stack([starts, starts + 5], 1), [0, 1, number % 2]
        np.save(folder / f"features/v{number}.npy", planted(segments, classes, 32, rng))
        labels += [(f"v{number}", *s, names[c]) for s, c in zip(segments, classes, strict=True)]
    label_table(labels).drop(columns="ignore").to_csv(folder / "annotations.csv", index=False)
    videos = {"video": [f"v{n}" for n in range(len(splits))], "split": splits, "duration": 32}
    pd.DataFrame(videos).to_csv(folder / "videos.csv", index=False)
    (folder / "config.yaml").write_text(config)
    return folder


def label_table(rows):
    table = pd.DataFrame(rows, columns=["video", "start", "end", "label"])
    return table.astype({"video": str, "label": str}).assign(ignore=False)


def found_table(rows):
    table = pd.DataFrame(rows, columns=["video", "start", "end", "label", "score"])
    return table.astype({"video": str, "start": float, "end": float, "label": str, "score": float})


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def copy_code(folder):
    """A copy of agt to edit. Put the folder on PYTHONPATH to run it."""
    for part in ("pipeline", "extract", "train", "eval", "workflow"):
        shutil.copytree(PACKAGE / part, folder / "agt" / part)
    for name in ("__init__.py", "__main__.py"):
        shutil.copy(PACKAGE / name, folder / "agt")
    return folder


def checked(folder, **overrides):
    settings = Config(
        folder, {key.replace("__", "."): one for key, one in overrides.items()}
    ).settings()
    dataset = load_dataset(folder, settings)
    check_dataset(dataset, settings, describe_array)
    return dataset


def rules_run(text):
    return set(re.findall(r"^(?:local)?rule (\w+):", text, re.M))
