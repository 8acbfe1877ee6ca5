"""videos.csv, and what any file may say about a video."""

import math
from dataclasses import dataclass
from pathlib import Path

from agt.pipeline.detections import unprotected
from agt.pipeline.errors import UserError
from agt.pipeline.problems import Problems
from agt.pipeline.tables.cells import read_table
from agt.pipeline.tables.numbers import read_numbers

VIDEO = (
    "video videoid videoname videofile videofilename videopath mediafilename mediafile filename "
    "file filepath clip clipname clipid recording movie media path"
)
LIST_COLUMNS = {
    "video": f"{VIDEO} name id",
    "split": "split splits subset set partition traintest trainvaltest testtrain datasplit",
    "group": "group groupid",
    "duration": "duration length",
    "fps": "fps framerate rate",
}
SPLIT_WORDS = {
    word: split
    for split, words in {
        "train": "train training",
        "validation": "validation val valid dev",
        "test": "test testing",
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


def read_video_list(path: Path, problems: Problems) -> list[Listed]:
    try:  # a title can look like a header of one column, so a wider one is looked for first
        table = read_table(path, LIST_COLUMNS, lambda found: {"video"} < found, "video")
    except UserError:
        table = read_table(path, LIST_COLUMNS, lambda found: "video" in found, "video")
    numbers = read_numbers(table, ["duration", "fps"], problems)
    listed = []
    for index, video in enumerate(table.columns["video"]):
        where = table.where(index)
        with problems.at(where):
            text = {name: cells[index] for name, cells in table.columns.items()}
            split = SPLIT_WORDS.get(text.get("split", "").lower())
            if not video:
                raise UserError("it names no video")
            if "split" in text and split is None:
                raise UserError(f"split {text['split']!r} is not train, validation or test")
            sizes = {name: float(values[index]) for name, values in numbers.items()}
            if any(size <= 0 for size in sizes.values()):
                raise UserError("duration and fps must be above zero")
            known = {name: size for name, size in sizes.items() if not math.isnan(size)}
            listed.append(Listed(unprotected(video), where, split, text.get("group"), **known))
    return listed
