"""videos.csv, and what any file may say about a video."""

import math
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from agt.pipeline.detections import unprotected
from agt.pipeline.errors import UserError
from agt.pipeline.media.crops import Crop, parse_crop
from agt.pipeline.problems import Problems
from agt.pipeline.tables.cells import read_table
from agt.pipeline.tables.numbers import read_numbers

FILE = "file filename filepath videofile videofilename videopath mediafilename mediafile path"
VIDEO = (
    "video videoid videoname videofile videofilename videopath mediafilename mediafile filename "
    "file filepath clip clipname clipid recording movie media path"
)
# Who is in a video. One who is in two splits is a leak, whatever the column is called.
SUBJECTS = (
    "subject", "animal", "individual", "participant", "patient", "person", "surgeon", "actor",
    "child", "infant", "mouse", "rat", "fish", "bird", "fly", "dog", "monkey",
)  # fmt: skip
LABELLED = ("labelled", "labeled", "label", "labels", "annotated", "annotation", "coded", "scored")
MISSING = ("NA", "N/A", "n/a", "nan", "NaN", "#N/A")  # as R, pandas and Excel write an empty cell
LIST_COLUMNS = {
    "video": f"{VIDEO} name id",
    "file": FILE,
    "crop": "crop roi",
    "split": "split splits subset set partition traintest trainvaltest testtrain datasplit",
    "group": "group groupid",
    "duration": "duration length",
    "fps": "fps framerate rate",
    "start": " ".join(map("".join, product(LABELLED, ("start", "from", "begin"), ("", "time")))),
    "end": " ".join(map("".join, product(LABELLED, ("end", "to", "until", "stop"), ("", "time")))),
} | {who: f"{who} {who}id {who}name {who}no {who}number {who}code" for who in SUBJECTS}
SPLIT_WORDS = {
    word: split
    for split, words in {
        "train": "train training",
        "validation": "validation val valid dev",
        "test": "test testing",
        "unlabelled": "unlabelled unlabeled",
    }.items()
    for word in words.split()
}


@dataclass(frozen=True)
class Listed:
    """What a file says about a video."""

    video: str
    where: str
    split: str | None = None
    group: str | None = None
    duration: float | None = None
    fps: float | None = None
    labelled: tuple[float, float] | None = None  # None where the list has no such column
    file: str | None = None  # of which `video` then names a part
    crop: Crop | None = None
    subjects: dict[str, str] = field(default_factory=dict)


def read_video_list(path: Path, problems: Problems) -> list[Listed]:
    try:  # a title can look like a header of one column, so a wider one is looked for first
        table = read_table(path, LIST_COLUMNS, lambda found: {"video"} < found - {"file"}, "video")
    except UserError:
        table = read_table(path, LIST_COLUMNS, lambda found: "video" in found, "video")
    numbers = read_numbers(table, ["duration", "fps", "start", "end"], problems)
    listed = []
    for index in range(len(table.rows)):
        with problems.at(where := table.where(index)):
            text = {name: unprotected(cells[index]) for name, cells in table.columns.items()}
            given = {name: float(values[index]) for name, values in numbers.items()}
            listed.append(
                _entry(where, text, {k: v for k, v in given.items() if not math.isnan(v)})
            )
    return listed


def _entry(where: str, text: dict[str, str], numbers: dict[str, float]) -> Listed:
    if not text["video"]:
        raise UserError("it names no video")
    text = {
        name: "" if cell in MISSING and name != "video" else cell for name, cell in text.items()
    }
    if (split := SPLIT_WORDS.get(text.get("split", "").lower())) is None and text.get("split"):
        raise UserError(f"split {text['split']!r} is not train, validation, test or unlabelled")
    if min(numbers.get("duration", 1), numbers.get("fps", 1)) <= 0:
        raise UserError("duration and fps must be above zero")
    labelled = numbers.get("start", 0.0), numbers.get("end", math.inf)
    if not 0 <= labelled[0] < labelled[1]:
        raise UserError("labelled_start must be 0 or more, and labelled_end after it")
    try:
        crop = parse_crop(text["crop"]) if text.get("crop") else None
    except ValueError as error:
        raise UserError(f"{error}, not {text['crop']!r}") from None
    subjects = {who: text[who] for who in SUBJECTS if text.get(who)}
    return Listed(
        text["video"],
        where,
        split,
        text.get("group") if "group" in text else next(iter(subjects.values()), None),
        numbers.get("duration"),
        numbers.get("fps"),
        labelled if {"start", "end"} & set(text) else None,
        text.get("file") if text.get("file") != text["video"] else None,
        crop,
        subjects,
    )
