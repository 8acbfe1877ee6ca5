"""Tables with a row for each frame or step of time: 0/1 columns, word columns, or bare words."""

import math
import re
from collections import defaultdict
from itertools import groupby

import numpy as np

from agt.pipeline.dataset.readers.columns import LABEL, NOTES, WHO_COLUMNS
from agt.pipeline.dataset.readers.frames.classes import class_rows, is_flag
from agt.pipeline.dataset.readers.frames.clocks import FrameClock, GridClock
from agt.pipeline.dataset.readers.labels import (
    Coding,
    Label,
    LabelFile,
    LabelSet,
    outside,
    unlabelled,
)
from agt.pipeline.dataset.readers.spreadsheet import UNITS, table_raters, table_videos
from agt.pipeline.errors import UserError
from agt.pipeline.tables.cells import Places, Table, find_tables, tidy
from agt.pipeline.tables.headings import column_places, parse_heading
from agt.pipeline.tables.numbers import read_numbers
from agt.pipeline.tables.pages import Page

TIME = ("time", "timestamp", "t", "videotime", "elapsed", "elapsedtime", "timeelapsed")
COUNTER = ("", "number", "no", "nr", "num", "n", "index", "idx", "id", "count", "unnamed0")
DROPPED_FRAMES = 1.0  # seconds; in a table that has rows for background, a longer gap is unlabelled


def read_frame_table(file: LabelFile, pages: list[Page]) -> LabelSet | None:
    tables = list(find_tables(pages, _header)) or _bare_words(pages)
    found = LabelSet()
    for table in tables:
        classes, unknown = class_rows(file, table)
        videos = table_videos(file, table, len(tables) > 1)
        groups = defaultdict(list)
        keys = zip(videos, table_raters(table, videos), table.cells("subject"), strict=True)
        for index, key in enumerate(keys):
            groups[key].append(index)
        places = _places(file, table)
        codings: dict[tuple[str, str], Coding] = {}
        for (video, rater, subject), indices in groups.items():
            rows = np.array(indices)
            own = np.arange(len(rows), dtype=float) if places is None else places[rows]
            order = np.argsort(own, kind="stable")
            coding = Coding(file.path, {video: table.where(indices[0])}, rater, table.page.title)
            coding = codings.setdefault((video, rater), coding)  # one for all its subjects
            labels = _runs(file, table, coding, rows[order], own[order], classes, unknown)
            found.labels += [label._replace(subject=subject) for label in labels]
        found.codings += codings.values()
    return found if found.codings else None


def _header(row: list[str], below: list[list[str]]) -> Places:
    """A header is known by a column of times or frames, or else by the 0s and 1s under it."""
    below = [one for one in below if "".join(one).strip()][:8]
    uncut = len(row) == 1 and re.search(r"[,;\t|]", row[0])  # it has another delimiter
    if uncut or not below or any(re.fullmatch(r"[-\d.,:]+", tidy(cell)) for cell in row):
        return {}
    columns = [[tidy("".join(one[at : at + 1])) for one in below] for at in range(len(row))]
    places = column_places(row, WHO_COLUMNS)
    taken = {place for found in places.values() for place in found}
    values = []
    for place, (name, unit) in enumerate(map(parse_heading, row)):
        if place in taken or name in NOTES.split():
            continue
        counts = _counts(columns[place])
        if counts and unit == "frames" and name in COUNTER + TIME:
            places["frame"] = [place]
        elif counts and (name in TIME or (unit and not name)):
            places.setdefault("time", [place])
        elif counts and name in COUNTER and (name or place == 0):
            places.setdefault("frame", [place])  # a bare row number
        elif tidy(row[place]):
            places[f"column {place}"] = [place]
            values.append(place)
    cells = [cell for place in values for cell in columns[place]]
    flags = any(cells) and all(map(is_flag, cells)) and not any(is_flag(row[p]) for p in values)
    fits = not any("".join(one[len(row) :]).strip() for one in below)
    return places if values and ({"time", "frame"} & set(places) or (flags and fits)) else {}


def _counts(cells: list[str]) -> bool:
    """Whether a column's first cells are numbers that change, below any row of units."""
    if cells[0] and not any(map(str.isdigit, cells[0])) and not parse_heading(cells[0])[0]:
        cells = cells[1:]
    # One bad cell is reported as that, and not as an unknown format.
    numbers = sum(not re.match(r"['\d.,]", cell) for cell in cells) <= (len(cells) > 4)
    return numbers and len(set(cells)) > min(2, len(cells) - 1)


def _bare_words(pages: list[Page]) -> list[Table]:
    """A word on each line, as the action segmentation benchmarks have."""
    # A spreadsheet may pad each word with delimiters. A line with two between words is a table's.
    single = [page for page in pages if not any(any(row[1:]) for row in page.head)]
    if not single or any(sum(map(bool, row)) > 2 for page in pages for row in page.head):
        return []
    page = max(single, key=lambda page: sum(map(len, page.head)))
    words = [tidy("".join(row)) for row in page.rows()]
    first = 1 if words and parse_heading(words[0])[0] in LABEL.split() else 0
    last = max((number for number, word in enumerate(words, 1) if word), default=0)
    # Blank lines at the end are frames only in a file where blank means background.
    words = words[first:] if "" in words[:last] else words[first:last]
    # A list of classes or of videos, or a page of notes, does not repeat its lines.
    if not any(words) or 2 * sum(1 for _ in groupby(words)) > len(words):
        return []
    rows = list(range(first + 1, first + 1 + len(words)))
    return [Table(page, {"column 0": words}, {}, rows, ["label"])]


def _places(file: LabelFile, table: Table) -> np.ndarray | None:
    """Each row's time or frame number, if a column gives it."""
    name = "time" if "time" in table.columns else "frame"
    if name not in table.columns:
        return None
    unit = "frames" if name == "frame" else "ms" if UNITS[file.settings.unit] == "ms" else None
    places = read_numbers(table, [name], file.problems, unit)[name]
    if np.isnan(places).any():
        raise UserError(f"row {table.rows[np.isnan(places).argmax()]} has no {name}")
    return places


def _runs(
    file: LabelFile,
    table: Table,
    coding: Coding,
    rows: np.ndarray,
    starts: np.ndarray,
    classes: dict[str, np.ndarray],
    unknown: np.ndarray,
) -> list[Label]:
    """Each run of rows with a class is one event, which lasts until the row after it."""
    (video, where), timed = next(iter(coding.videos.items())), "time" in table.columns
    steps = np.diff(starts)
    if (steps == 0).any():
        twice = table.rows[rows[steps.argmin() + 1]]
        raise UserError(f"row {twice} repeats an earlier row's {'time' if timed else 'frame'}")
    step = float(np.median(steps)) if len(steps) else 0.0
    if len(steps) < 3 or np.mean(np.abs(steps - step) <= 0.55 * step) < 0.75:
        raise UserError(
            "it has no column of ends, and its rows are not evenly spaced. Give each event a "
            "start and an end, or give every frame a row"
        )
    if not timed and starts[0] == 1:
        starts = starts - 1
    # Some tables list only the rows at which something happens.
    on = np.any([unknown[rows], *(column[rows] for column in classes.values())], axis=0)
    gaps = steps > max(1.5 * step, DROPPED_FRAMES * (timed and not on.all()))
    sparse = on.all() and gaps.any()
    ends = np.append(np.where(gaps, starts[:-1] + step, starts[1:]), starts[-1] + step).round(6)
    labels = []
    for name, column in [*classes.items(), (None, unknown)]:
        active = column[rows]
        joined = active[:-1] & active[1:] & ~gaps
        firsts = np.flatnonzero(active & ~np.append(False, joined))
        for first, last in zip(
            firsts, np.flatnonzero(active & ~np.append(joined, False)), strict=True
        ):
            span, place = (float(starts[first]), float(ends[last])), table.where(rows[first])
            if name is None:
                labels.append(unlabelled(video, *span, place, coding))
            else:
                labels.append(Label(video, *span, name, place, False, coding))
    end = float(ends[-1])
    if not sparse:
        coding.complete = True
        for gap in np.flatnonzero(gaps):
            labels.append(
                unlabelled(video, float(ends[gap]), float(starts[gap + 1]), where, coding)
            )
        # Only a stated rate lets a table of frames stop before its video does.
        reached = end if timed or file.settings.fps else math.inf
        labels += outside(video, float(starts[0]), reached, where, coding)
    if timed:
        coding.clock = GridClock(end, step)
    else:
        coding.clock = FrameClock(file.settings.fps, None if sparse else round(end), round(step))
    return sorted(labels, key=lambda label: label.start)
