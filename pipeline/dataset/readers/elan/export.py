"""ELAN's exports as delimited text: a column for each tier, or a row for each annotation."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from agt.pipeline.dataset.readers.elan.layouts import Layout, bare_layout, headed_layout, is_remark
from agt.pipeline.dataset.readers.labels import SOUND_ENDINGS, Coding, Label, LabelFile, LabelSet
from agt.pipeline.dataset.readers.tiers import chosen_tiers
from agt.pipeline.errors import UserError
from agt.pipeline.tables.cells import TOTALS, Table, tidy
from agt.pipeline.tables.numbers import read_numbers
from agt.pipeline.tables.pages import Page


class Row(NamedTuple):
    number: int
    source: str  # the .eaf that it came from, if the export says
    video: str
    cells: list[str]


def read_elan_export(file: LabelFile, pages: list[Page], headed: bool = True) -> LabelSet | None:
    found = None
    for page in pages:
        if layout := headed_layout(page) if headed else bare_layout(page, bool(file.video)):
            found = found or LabelSet()
            found.extend(_annotations(file, page, layout))
            if page.delimiter:
                break
    return found


def _annotations(file: LabelFile, page: Page, layout: Layout) -> LabelSet:
    rows = list(_rows(file, page, layout))
    columns = {name: [row.cells[at] for row in rows] for name, (at, _) in layout.times.items()}
    units = {name: unit for name, (_, unit) in layout.times.items()}
    for name in (name for name, unit in units.items() if unit == "ms"):  # which are whole numbers
        columns[name] = [re.sub(r"[.,](?=\d{3}\b)", "", cell) for cell in columns[name]]
    table = Table(page, columns, units, [row.number for row in rows])
    times = read_numbers(table, list(columns), file.problems, ungrouped=True)
    ends = times["end"] if "end" in times else times["start"] + times["duration"]
    spans = list(zip(times["start"].round(6).tolist(), ends.round(6).tolist(), strict=True))
    tiers: dict[str, list[tuple[int, str]]] = {name: [] for name in layout.columns}
    for index, row in enumerate(rows):
        if layout.value is not None:
            tier = "" if layout.tier is None else row.cells[layout.tier]
            tiers.setdefault(tier, []).append((index, row.cells[layout.value]))
        for name, place in layout.columns.items():
            tiers[name] += [(index, row.cells[place])] * bool(row.cells[place])
    found, codings = LabelSet(), {}
    for index, row in enumerate(rows):
        if (row.source, row.video) not in codings:
            coding = Coding(file.path, {row.video: table.where(index)}, name=row.source)
            codings[row.source, row.video] = coding
    filled = [name for name, entries in tiers.items() if entries]
    for name in [""] if filled == [""] else chosen_tiers(file, tiers, filled):
        implied = "" if any(text for _, text in tiers[name]) else name
        entries = defaultdict(list)
        for index, text in tiers[name]:
            row = rows[index]
            subject = "" if layout.participant is None else row.cells[layout.participant]
            label = Label(row.video, *spans[index], text or implied, table.where(index))
            fault = "" if label.label else "it has no label; give it one, or delete it"
            coding = codings[row.source, row.video]
            others = [row.cells[place] for place in layout.columns.values()]
            entries[coding].append(
                (label._replace(coding=coding, subject=subject, fault=fault), others)
            )
        for own in entries.values():
            found.labels += _whole(file, own) if layout.columns else [label for label, _ in own]
    found.codings = list(codings.values())
    return found


def _rows(file: LabelFile, page: Page, layout: Layout) -> Iterator[Row]:
    source = media = ""
    in_media_lines = False
    for number, raw in enumerate(page.rows(), 1):
        cells = [tidy(cell) for cell in raw]
        if is_remark(cells):
            address, _, offset = cells[0][1:].partition(" -- offset: ")
            if not offset:
                source, media = address, ""
            elif not re.match(r"0\b", offset):
                raise UserError(
                    "its video has an offset, and the export does not say whether the times "
                    "include it. Use the .eaf file"
                )
            elif not (in_media_lines and media) and not address.lower().endswith(SOUND_ENDINGS):
                media = address
            in_media_lines = bool(offset)
            continue
        in_media_lines = False
        if number <= layout.skipped or not any(cells) or raw == layout.heading:
            continue
        cells += [""] * (layout.width - len(cells))
        timed = [cells[place] for place, _ in layout.times.values()]
        if not any(map(str.isdigit, "".join(timed))) and number == layout.skipped + 1:
            continue  # a title, or a row of units
        if cells[0].strip(" :").lower() in TOTALS or (
            sum(map(bool, cells)) == 1 and not all(timed)
        ):
            file.problems.count("rows with no label or times, passed over", [f"row {number}"])
            continue
        own = cells[layout.file] if layout.file is not None else source
        name = re.sub(r"(?i)\.eaf$", "", own).replace("\\", "/").rpartition("/")[2]
        if not (video := media or name or file.video):
            raise UserError(
                "it is from ELAN, and names no video. Export it with the file name column, or put "
                "it in annotations/ under its video's name"
            )
        yield Row(number, own, video, cells)


def _whole(file: LabelFile, entries: list[tuple[Label, list[str]]]) -> list[Label]:
    """One tier's annotations, which the export may repeat in, or cut at, other tiers' rows."""
    whole: list[Label] = []
    joined, before = [], None
    for label, others in sorted(entries, key=lambda entry: (entry[0].start, -entry[0].end)):
        if whole and whole[-1].label == label.label and label.start <= whole[-1].end:
            if label.end <= whole[-1].end:
                continue
            if others != before:
                whole[-1], before = whole[-1]._replace(end=label.end), others
                joined.append(label.where)
                continue
        whole.append(label)
        before = others
    file.problems.count("rows joined to the one before, as pieces of one ELAN annotation", joined)
    # The export can add each annotation's id to its text.
    return [label._replace(label=re.sub(r" \[a\d+\]$", "", label.label)) for label in whole]
