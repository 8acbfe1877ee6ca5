"""CVAT's XML, "for video" (tracks) or "for images" (tags and shapes), of a job, task or project."""

import math
import re
from collections import defaultdict
from xml.etree.ElementTree import Element

from agt.pipeline.dataset.readers.frames.clocks import FrameClock
from agt.pipeline.dataset.readers.labels import Coding, Label, LabelFile, LabelSet, outside
from agt.pipeline.errors import UserError
from agt.pipeline.tables.cells import tidy


def read_cvat(file: LabelFile, root: Element) -> LabelSet:
    tasks = root.findall("meta/project/tasks/task")
    found, offset, subset = LabelSet(), 0, None
    for task in tasks or [*root.findall("meta/task"), *root.findall("meta/job")]:
        first = int(task.findtext("start_frame") or 0)
        step = int((re.findall(r"step\s*=\s*(\d+)", task.findtext("frame_filter") or "") or [1])[0])
        size = int(task.findtext("size") or 0)
        # In a project, frame numbers run on from one task of a subset to the next.
        offset, subset = offset * (task.findtext("subset") == subset), task.findtext("subset")
        own = [
            element
            for element in root
            if element.tag in ("track", "image")
            and (not tasks or element.get("task_id") == task.findtext("id"))
        ]
        source = task.findtext("source") or root.findtext("meta/source")
        name = tidy(task.findtext("name") or "")
        video = tidy(source or "") or (name if tasks else file.video or name)
        if not video:
            raise UserError("it names no video. Put it in annotations/, under its video's name")
        where = f"{file.path}, {task.tag} {task.findtext('id')}"
        coding = Coding(file.path, {video: where}, name=name)
        end = first + size * step if size else math.inf
        labels = [
            Label(video, start - offset, min(stop - offset, end), label, place, False, coding)
            for label, start, stop, place in _runs(file, own, step)
        ]
        found.labels += labels + outside(video, first, end, where, coding)
        found.codings.append(coding)
        coding.clock = FrameClock(file.settings.fps, None, step)
        offset += first + size * step
    if not found.codings:
        raise UserError("its <meta> describes no CVAT task")
    return found


def _runs(file: LabelFile, elements: list[Element], step: int) -> list[tuple[str, int, int, str]]:
    """Each stretch of frames in which a label is shown: the label, its first frame and its end."""
    runs, single = [], defaultdict(set)
    for element in elements:
        if element.tag == "image":
            for shape in element:
                single[_label(file, shape, shape)].add(int(element.attrib["id"]))
            continue
        shapes = [shape for shape in element if "frame" in shape.attrib]
        shapes.sort(key=lambda shape: int(shape.attrib["frame"]))
        frames = [int(shape.attrib["frame"]) for shape in shapes]
        own: list[list] = []
        # A shape holds until the next, so a file of key frames alone reads as a full one does.
        for shape, start, end in zip(shapes, frames, [*frames[1:], None], strict=False):
            if all(part.get("outside") == "1" for part in shape.findall("*[@outside]") or [shape]):
                continue
            label, end = _label(file, element, shape), end or start + step
            if own and own[-1][0] == label and own[-1][2] == start:
                own[-1][2] = end
            else:
                own.append([label, start, end, f"{file.path}, track {element.get('id')}"])
        if len(own) == 1 and own[0][2] - own[0][1] == step:  # a lone shape is exported as a track
            single[own[0][0]].add(own[0][1])
        else:
            runs += own
    for label, numbers in single.items():
        for number in sorted(numbers):
            if number - step in numbers:
                runs[-1][2] = number + step
            else:
                runs.append([label, number, number + step, f"{file.path}, frame {number}"])
    return [(label, start, end, where) for label, start, end, where in runs if label]


def _label(file: LabelFile, owner: Element, shape: Element) -> str:
    """The track's label or, where `labels.tiers` names them, the shape's attributes."""
    values = {one.get("name", ""): tidy(one.text or "") for one in shape.findall("attribute")}
    named = [(name, values[name]) for name in file.settings.tiers if name in values]
    if not named:
        return tidy(owner.attrib["label"])
    words = [name if value == "true" else value for name, value in named]
    return " ".join(word for word in words if word not in ("", "false", "__undefined__"))
