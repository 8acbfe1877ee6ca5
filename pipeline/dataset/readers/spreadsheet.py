"""Labels in a spreadsheet, with a row for each event."""

import math
import re
from collections import defaultdict

from agt.pipeline.dataset.names import bare
from agt.pipeline.dataset.readers.columns import SEGMENT_COLUMNS, WHO_COLUMNS
from agt.pipeline.dataset.readers.frames.clocks import FrameClock
from agt.pipeline.dataset.readers.labels import Coding, Label, LabelFile, LabelSet
from agt.pipeline.detections import COLUMNS, unprotected
from agt.pipeline.errors import UserError
from agt.pipeline.tables.cells import Table, named_tables
from agt.pipeline.tables.numbers import read_numbers
from agt.pipeline.tables.pages import Page

LABEL_COLUMNS = SEGMENT_COLUMNS | WHO_COLUMNS | {"duration": "duration length", "score": "score"}
UNITS = {"seconds": None, "milliseconds": "ms", "frames": "frames"}


def read_spreadsheet(file: LabelFile, pages: list[Page]) -> LabelSet | None:
    def enough(found: set[str]) -> bool:
        return {"start", "label"} <= found and bool({"end", "duration"} & found)

    tables = list(named_tables(pages, LABEL_COLUMNS, enough))
    found = LabelSet()
    for table in [table for table in tables if "video" in table.columns] or tables:
        found.extend(_events(file, table, table_videos(file, table, len(tables) > 1)))
    return found if tables else None


def table_videos(file: LabelFile, table: Table, several: bool) -> list[str]:
    """Each row's video. Without a column for it, that is the name of the sheet, or of the file."""
    if "video" in table.columns:
        plain = {cell: unprotected(cell) for cell in set(table.columns["video"])}
        return [plain[cell] for cell in table.columns["video"]]
    name = table.page.title if several else file.video or table.page.title
    if not name:
        raise UserError("it needs a video column, or to be in annotations/ under its video's name")
    return [name] * len(table.rows)


def table_raters(table: Table, videos: list[str]) -> list[str]:
    """Each row's rater, in one spelling. A blank is the video's rater, if it has only one."""
    if "rater" not in table.columns:
        return table.cells("rater")
    spelling: dict[str, str] = {}
    raters = [spelling.setdefault(cell.casefold(), cell) for cell in table.columns["rater"]]
    named: dict[str, set[str]] = defaultdict(set)
    for video, rater in zip(videos, raters, strict=True):
        named[video] |= {rater} - {""}
    for index, video in enumerate(videos):
        if not raters[index] and len(named[video]) > 1:
            raise UserError(f"row {table.rows[index]} names no rater, and {video} has several")
        raters[index] = raters[index] or next(iter(named[video]), "")
    return raters


def _events(file: LabelFile, table: Table, videos: list[str]) -> LabelSet:
    problems, finish = file.problems, "end" if "end" in table.columns else "duration"
    unit = UNITS[file.settings.unit]
    in_frames = {(table.units[name] or unit) == "frames" for name in ("start", finish)}
    if True in in_frames and (unit != "frames" or False in in_frames):
        raise UserError(
            "its times are in frames. If the start and end both count from 0, and the end is the "
            "event's last frame, set `labels: {unit: frames}`. Otherwise convert them to seconds"
        )
    before = len(problems.errors)
    times = read_numbers(table, ["start", finish], problems, unit)
    failed = {error.partition(": ")[0] for error in problems.errors[before:]}
    clock = FrameClock(file.settings.fps) if True in in_frames else None
    starts = times["start"].tolist()
    ends = times["end"] + bool(clock) if finish == "end" else times["start"] + times["duration"]
    columns = videos, starts, ends.tolist(), table.columns["label"], table.cells("subject")
    plain = {cell: unprotected(cell) for cell in set(table.columns["label"])}
    raters, unchanged = table_raters(table, videos), _is_prediction(table)
    codings = {
        rater: Coding(file.path, {}, rater, table.page.title, clock, loose=not rater)
        for rater in dict.fromkeys(raters)
    }
    found, passed, shapes = LabelSet(codings=list(codings.values())), [], None
    for index, (video, start, end, label, subject) in enumerate(zip(*columns, strict=True)):
        where, coding = table.where(index), codings[raters[index]]
        if video and label and not math.isnan(start + end):
            found.labels.append(
                Label(video, start, end, plain[label], where, False, coding, subject)
            )
            coding.videos.setdefault(video, where)
        elif where not in failed:
            cells = {"video": not video, "start": math.isnan(start), finish: math.isnan(end)}
            empty = [name for name, missing in (cells | {"label": not label}).items() if missing]
            if len(empty) < 3:
                problems.error(where, f"it has no {' or '.join(empty)}")
                continue
            if shapes is None:
                shapes = {_shape(one) for one, at in zip(videos, starts, strict=True) if at >= 0}
            # A name alone says that nothing happens in that video, unless it is a remark.
            if video and (
                re.fullmatch(r"[\w./\\-]*\w", video)
                or bare(video) != video
                or _shape(video) in shapes
            ):
                coding.videos.setdefault(video, where)
            else:
                passed.append(where)
    problems.count("rows with no label or times, passed over", passed)
    for coding in found.codings:
        coding.draft, coding.unchanged = table.heading == list(COLUMNS), unchanged
    return found


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def _is_prediction(table: Table) -> bool:
    """Whether it is laid out as `agt predict` writes, with a model's score for every event."""
    if table.heading != list(COLUMNS):
        return False
    pairs = zip(table.columns["score"], table.columns["label"], strict=True)
    scores = [score for score, label in pairs if label]
    return all(scores) and any(re.fullmatch(r"0[.,]\d{3,}", score) for score in scores)
