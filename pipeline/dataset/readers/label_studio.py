"""Label Studio's JSON and JSON-MIN exports: TimelineLabels, in frames, or Labels, in seconds."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from agt.pipeline.dataset.names import bare
from agt.pipeline.dataset.readers.frames.clocks import (
    FrameClock,
    frame_edges,
    is_even,
    known_rate,
)
from agt.pipeline.dataset.readers.labels import Coding, Label, LabelFile, LabelSet
from agt.pipeline.dataset.readers.tiers import chosen_tiers
from agt.pipeline.dataset.videos import Video
from agt.pipeline.errors import UserError
from agt.pipeline.tables.cells import tidy

DEFAULT_RATE = 24  # the Video tag's frameRate, unless the project sets one
ADVICE = "Give the frameRate of the project's Video tag (24, if it has none) as labels.fps"

Region = tuple[str, dict[str, Any]]  # the name of the tag that made it, and its value


@dataclass
class ProjectClock:
    """Label Studio counts frames at the project's rate, which its export leaves out.

    That is taken to be the video's own, unless the events show that it is the default.
    """

    chance: float = 1.0  # that every event so far would lie where the default rate puts them
    videos: set[str] = field(default_factory=set)
    left: int = 0  # codings still to come

    def __call__(self, labels: list[Label], videos: Mapping[str, Video | None]) -> list[Label]:
        self.left -= 1
        moved = []
        for video in filter(None, videos.values()):
            edges, rate = frame_edges(video.file), known_rate(video)
            if edges is not None and not is_even(edges):
                raise UserError(f"the frame rate of {video.name} varies. {ADVICE}")
            moved = FrameClock(rate)(labels, videos)
            if video.duration and video.name not in self.videos:
                self.videos.add(video.name)
                fits = all(label.end <= video.duration * DEFAULT_RATE + 1 for label in labels)
                self.chance *= min(DEFAULT_RATE / rate, 1) ** len(labels) if fits else math.nan
        if self.left == 0 and self.chance < 0.01:
            raise UserError(
                f"no event comes later than a count of {DEFAULT_RATE} frames a second would allow, "
                f"so the project may not have used the videos' own rate. {ADVICE}"
            )
        return moved


def is_label_studio(document: Any) -> bool:
    tasks = document if isinstance(document, list) else [document]
    return any(
        isinstance(task, dict)
        and ({"data", "annotations"} <= set(task) or {"annotator", "annotation_id"} <= set(task))
        for task in tasks
    )


def read_label_studio(file: LabelFile, document: Any) -> LabelSet:
    found, passes, project = LabelSet(), [], ProjectClock()
    for task in document if isinstance(document, list) else [document]:
        video, done = _video(task.get("data", task)), list(_annotations(task))
        passes += [(task, video, *one) for one in done]
        found.not_labelled += [video] * (not done)
    regions = [region for *_, own in passes for region in own]
    tags = list(dict.fromkeys(tag for tag, value in regions if _is_event(value)))
    if regions and not tags:
        raise UserError("it is from Label Studio, but has no TimelineLabels regions")
    wanted = chosen_tiers(file, tags, tags, "tags")
    for task, video, rater, number, own in passes:
        where = f"{file.path}, task {task.get('id')} annotation {number}"
        coding = Coding(file.path, {video: where}, rater, f"annotation {number}", exclusive=True)
        values = [value for tag, value in own if tag in wanted and _is_event(value)]
        if len(framed := {"ranges" in value for value in values}) > 1:
            raise UserError("its tags count in both frames and seconds; name one in labels.tiers")
        if True in framed:
            rate = file.settings.fps or _stated_rate(task.get("data", task), own)
            coding.clock = FrameClock(rate) if rate else project
            project.left += not rate
        for value in values:
            names = value.get("timelinelabels") or value.get("labels") or [""]
            for name in map(tidy, names):
                found.labels += [
                    Label(video, *span, name, where, False, coding, fault=fault)
                    for span, fault in _spans(value, name)
                ]
        found.codings.append(coding)
    file.problems.count(f"tasks in {file.path} that nobody has labelled", found.not_labelled)
    if project.left:
        file.problems.notes.append(
            f"{file.path} does not say at what rate Label Studio counted frames, so each video's "
            f"own is used. If that is not the project's: {ADVICE[0].lower()}{ADVICE[1:]}"
        )
    return found


def _is_event(value: dict[str, Any]) -> bool:
    return "ranges" in value or {"start", "end", "labels"} <= set(value)


def _spans(value: dict[str, Any], name: str) -> Iterator[tuple[tuple[float, float], str]]:
    for span in value.get("ranges", [value]):
        if not name or span.get("start") is None or span.get("end") is None:
            yield (0.0, 0.0), "a region lacks its label, its start or its end"
        else:  # frames count from 1, and the last is included
            yield (max(float(span["start"]) - ("ranges" in value), 0), float(span["end"])), ""


def _annotations(task: dict[str, Any]) -> Iterator[tuple[str, Any, list[Region]]]:
    """Each submitted annotation's rater, number and regions. Predictions and drafts are not."""
    if "data" not in task:  # JSON-MIN, which has an entry for each annotation
        if task.get("annotation_id") is not None:
            lists = [(tag, own) for tag, own in task.items() if isinstance(own, list)]
            regions = [(tag, one) for tag, own in lists for one in own if isinstance(one, dict)]
            yield str(task.get("annotator") or ""), task["annotation_id"], regions
        return
    for annotation in task.get("annotations") or []:
        if not annotation.get("was_cancelled") and not annotation.get("skipped"):
            rater = annotation.get("completed_by") or ""
            rater = rater.get("email") or rater.get("id") if isinstance(rater, dict) else rater
            results = [one for one in annotation.get("result") or [] if "value" in one]
            regions = [(one.get("from_name", ""), one["value"]) for one in results]
            yield str(rater), annotation.get("id"), regions


def _video(data: dict[str, Any]) -> str:
    """The video's path, without what Label Studio's storage adds to it."""
    for key in sorted(data, key=lambda key: "video" not in key.lower()):
        text = str(data[key])
        path = unquote(text.partition("?d=")[2].partition("&")[0] or text.partition("?")[0])
        if bare(path) != path or key.lower() == "video":
            if re.search(r"(^|/)upload/\d+/[^/]+$", path):
                return re.sub(r"^[0-9a-f]{8}-", "", path.rpartition("/")[2])
            return path
    raise UserError("it is from Label Studio, but a task names no video")


def _stated_rate(data: dict[str, Any], regions: list[Region]) -> float | None:
    """A project can take its rate from each task's data, and a tracked box records it."""
    for key, value in data.items():
        if key.lower().replace("_", "") in ("fps", "framerate") and value:
            return float(value)
    for _, value in regions:
        if value.get("framesCount") and value.get("duration"):
            return value["framesCount"] / value["duration"]
    return None
