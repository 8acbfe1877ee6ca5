"""Labels in spreadsheets, and the aggregated-events export of BORIS."""

import math
from pathlib import Path

from agt.pipeline.dataset.readers.labels import Label, LabelSet
from agt.pipeline.dataset.video_list import VIDEO
from agt.pipeline.detections import unprotected
from agt.pipeline.problems import Problems
from agt.pipeline.settings.labels import Labels
from agt.pipeline.tables.cells import read_table
from agt.pipeline.tables.numbers import read_numbers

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
