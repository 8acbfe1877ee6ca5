"""A small dataset, drawn on the spot, whose labels are known because it was drawn from them."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd

from agt.pipeline.detections import write_csv

SIZE, FPS, SECONDS = 128, 15, 24
VIDEOS = {"train": 12, "test": 4}
# A ball above and a box below act independently, so their actions overlap. Each rests in view
# between actions, and the ball's two differ in nothing but their motion.
ACTIONS = (("ball rolls", "ball bounces"), ("box pulses", "box glows"))
CONFIG = "features: {weights: imagenet, size: 64}\nmodel: {members: 1}\n"

Event = tuple[float, float, str]


def draw_dataset(folder: Path, videos: dict[str, int] = VIDEOS, seconds: float = SECONDS) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    listed, labels = [], []
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        draft = Path(scratch, "dataset")
        (draft / "videos").mkdir(parents=True)
        for split, count in videos.items():
            for number in range(count):
                name = f"{split}_{number:02d}"
                events = [event for names in ACTIONS for event in _script(names, seconds, rng)]
                _encode(draft / "videos" / f"{name}.mp4", _pictures(events, seconds, rng))
                listed.append((name, split))
                labels += [(name, *event) for event in sorted(events)]
        write_csv(pd.DataFrame(listed, columns=["video", "split"]), draft / "videos.csv")
        columns = ["video", "start", "end", "label"]
        write_csv(pd.DataFrame(labels, columns=columns), draft / "annotations.csv")
        (draft / "config.yaml").write_text(CONFIG)
        draft.rename(folder)


def _script(names: tuple[str, ...], seconds: float, rng: np.random.Generator) -> Iterator[Event]:
    start = rng.uniform(0.5, 3)
    while (end := start + rng.uniform(2.5, 6)) < seconds:
        yield round(start, 2), round(end, 2), str(rng.choice(names))
        start = end + rng.uniform(1.5, 4)


def _pictures(
    events: list[Event], seconds: float, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    scene = cv2.resize(rng.integers(60, 130, (8, 8, 3), np.uint8), (SIZE, SIZE))
    ball_x, box_x = rng.integers(48, 80, 2).tolist()
    for time in np.arange(round(seconds * FPS)) / FPS:
        phase = {name: 5 * (time - start) for start, end, name in events if start <= time < end}
        swing = {name: np.sin(phase.get(name, 0.0)) for names in ACTIONS for name in names}
        picture = scene.copy()
        ball = round(ball_x + 18 * swing["ball rolls"]), round(34 + 18 * swing["ball bounces"])
        cv2.circle(picture, ball, 14, (240, 70, 50), -1, cv2.LINE_AA)
        half = round(16 + 10 * swing["box pulses"])
        colour = (250, 230, 60) if "box glows" in phase else (60, 120, 240)
        cv2.rectangle(picture, (box_x - half, 98 - half), (box_x + half, 98 + half), colour, -1)
        yield picture


def _encode(path: Path, pictures: Iterator[np.ndarray]) -> None:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, {"threads": "1"})
        stream.codec_context.width = stream.codec_context.height = SIZE
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
