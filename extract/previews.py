"""Pictures for people: a video as a player shows it, and what each crop takes from it."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from agt.extract.video.decode import decoded
from agt.extract.video.geometry import require_inside
from agt.extract.video.resize import FrameResizer
from agt.pipeline.features.cost import Videos, extraction_cost
from agt.pipeline.features.store import safe_name
from agt.pipeline.files import atomic_write
from agt.pipeline.media.containers import VideoFile
from agt.pipeline.problems import Problems
from agt.pipeline.settings.features import Features

OUTLINE = (255, 220, 0)


def shown_frames(video: VideoFile) -> Iterator[tuple[float, np.ndarray]]:
    """Each frame's time, and its upright RGB picture within the video's crop."""
    with decoded(video) as decoder:
        resizer = FrameResizer(0, "stretch", decoder.pixel_aspect)
        for timed in decoder:
            picture = resizer.as_shown(timed.frame)
            x, y, width, height = video.crop or (0, 0, *picture.shape[1::-1])
            yield timed.start, picture[y : y + height, x : x + width]


def draw_crops(videos: list[VideoFile], folder: Path) -> str:
    """Write each video's first frame, dimmed outside its crop. Return a line that says where."""
    problems = Problems()
    for video in videos:
        assert video.crop
        with problems.at(video.path), closing(shown_frames(replace(video, crop=None))) as frames:  # type: ignore[type-var]
            picture = next(frames)[1]
            require_inside(video.crop, *picture.shape[1::-1])
            x, y, width, height = video.crop
            drawn = picture // 3
            drawn[y : y + height, x : x + width] = picture[y : y + height, x : x + width]
            cv2.rectangle(drawn, (x, y), (x + width - 1, y + height - 1), OUTLINE)
            with atomic_write(folder / f"{safe_name(video.name)}.jpg") as path:
                path.write_bytes(cv2.imencode(".jpg", drawn[..., ::-1])[1].tobytes())
    problems.stop_on_errors()
    return f"There is a picture of each crop in {folder}."


def preview(videos: Videos, features: Features, folder: Path) -> list[str]:
    """Lines for the check: what extraction will cost, and where the crops' pictures are."""
    cropped = [video for video, duration, _ in videos if video.crop and duration]
    lines = [extraction_cost(videos, features)] if videos else []
    return lines + ([draw_crops(cropped, folder)] if cropped else [])
