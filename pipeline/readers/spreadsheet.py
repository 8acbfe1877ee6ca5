"""Labels and video lists in spreadsheets, and the aggregated-events export of BORIS."""

import math
from pathlib import Path

from agt.pipeline.detections import unprotected
from agt.pipeline.errors import UserError
from agt.pipeline.problems import Problems
from agt.pipeline.readers.cells import read_table
from agt.pipeline.readers.labels import SPLIT_WORDS, Label, LabelSet, Listed
from agt.pipeline.readers.numbers import read_numbers
from agt.pipeline.settings import Labels

VIDEO = (
    "video videoid videoname videofile videofilename videopath mediafilename mediafile filename "
    "file filepath clip clipname clipid recording movie media path"
)
SEGMENT_COLUMNS = {
    "video": VIDEO,
    "start": "start starttime tstart timestart starttimestamp begin begintime onset onsettime from",
    "end": "end endtime tend timeend endtimestamp stop stoptime stoptimestamp finish offset "
    "offsettime to",
    "label": "label labelname class classname action actionlabel actionname behavior behaviour "
    "activity event eventname eventtype category annotation type",
}
LABEL_COLUMNS = SEGMENT_COLUMNS | {
    "duration": "duration length",
    "observation": "observationid",
    "total": "totallength totalduration",
}
LIST_COLUMNS = {
    "video": f"{VIDEO} name id",
    "split": "split splits subset set partition traintest trainvaltest testtrain datasplit",
    "group": "group groupid",
    "duration": "duration length",
    "fps": "fps framerate rate",
}


def read_spreadsheet(path: Path, settings: Labels, problems: Problems) -> LabelSet:
    table = read_table(
        path,
        LABEL_COLUMNS,
        lambda found: {"video", "start", "label"} <= found and bool({"end", "duration"} & found),
        "video, start, end and label",
    )
    finish = "end" if "end" in table.columns else "duration"
    before = len(problems.errors)
    unit = "ms" if settings.unit == "milliseconds" else None
    times = read_numbers(table, ["start", finish, "total"], problems, unit)
    failed = {error.partition(": ")[0] for error in problems.errors[before:]}
    starts = times["start"].tolist()
    ends = (times["end"] if finish == "end" else times["start"] + times["duration"]).tolist()
    boris = "observation" in table.columns and "total" in table.columns
    found = LabelSet()
    for index, names in enumerate(zip(table.columns["video"], table.columns["label"], strict=True)):
        (video, label), start, end = map(unprotected, names), starts[index], ends[index]
        where = table.where(index)
        cells = {"video": not video, "start": math.isnan(start), finish: math.isnan(end)}
        empty = [name for name, missing in (cells | {"label": not label}).items() if missing]
        if not empty:
            run = (table.columns["observation"][index], times["total"][index]) if boris else None
            found.labels.append(Label(video, start, end, label, where, observation=run))
        elif len(empty) == 3 and where not in failed:
            problems.count("rows with no label or times, passed over", [where])
        elif where not in failed:
            problems.error(where, f"it has no {' or '.join(empty)}")
    return found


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
