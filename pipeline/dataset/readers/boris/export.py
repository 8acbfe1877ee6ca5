"""BORIS's exports: aggregated events (a row an event) and tabular events (a row for each end)."""

import math
import re
from collections import defaultdict
from itertools import chain

import numpy as np

from agt.pipeline.dataset.readers.boris.observations import (
    SLACK,
    ObservationClock,
    Player,
    observed,
    paired,
)
from agt.pipeline.dataset.readers.columns import RATER
from agt.pipeline.dataset.readers.drafts import read_mark
from agt.pipeline.dataset.readers.labels import Coding, Label, LabelFile, LabelSet
from agt.pipeline.dataset.video_list import VIDEO
from agt.pipeline.errors import UserError
from agt.pipeline.tables.cells import Table, named_tables, tidy
from agt.pipeline.tables.numbers import read_numbers
from agt.pipeline.tables.pages import Page

MODIFIERS = {f"modifier {n}": f"modifier{n}" + " modifiers" * (n == 1) for n in range(1, 9)}
COLUMNS = MODIFIERS | {
    "observation": "observationid",
    "setting": "observationtype",
    "source": "source",
    "lengths": "mediaduration",
    "total": "totallength totalduration",
    "offset": "timeoffset",
    "video": f"mediafilename mediafile mediafilepath {VIDEO}",
    "rater": RATER,
    "mark": "agtdraft",
    "subject": "subject",
    "label": "behavior behaviour",
    "kind": "behaviortype behaviourtype status",
    "start": "start",
    "end": "stop end",
    "time": "time",
}
NO_SUBJECT = "no focal subject"


def read_boris_export(file: LabelFile, pages: list[Page]) -> LabelSet | None:
    found = None
    for table in named_tables(pages, COLUMNS, _is_export):
        found = found or LabelSet()
        found.extend(_observations(file, table))
    return found


def _is_export(found: set[str]) -> bool:
    if not {"label"} <= found or not {"source", "video"} & found:
        return False
    signs = {"observation", "source", "lengths", "total", "offset", "kind"} & found
    certain = len(signs) > 2 or {"observation"} < signs or {"source", "lengths"} <= signs
    if {"start", "end"} <= found:
        return certain
    return {"time", "kind"} <= found and (certain or "total" in signs)


def _observations(file: LabelFile, table: Table) -> LabelSet:
    table = _with_preamble(table)
    ends = ["start", "end"] if "start" in table.columns else ["time", "time"]
    before = len(file.problems.errors)
    rows = defaultdict(list)
    # Exports may have been joined, with the same names for their observations, or none.
    keys = (table.cells(name) for name in ("observation", "rater", "source", "offset"))
    for index, key in enumerate(zip(*keys, strict=True)):
        if table.columns["label"][index] or table.columns[ends[0]][index]:
            rows[key].append(index)
    if "pictures" in (settings := " ".join(set(table.cells("setting")))) or "images" in settings:
        raise UserError("it has observations of pictures, and only those of media files are read")
    numbers: dict[str, np.ndarray] = {}
    # The offset is text in BORIS's workbooks, so it may keep its point when times get a comma.
    for names in ([*dict.fromkeys(ends)], ["offset"], ["total"]):
        numbers |= read_numbers(table, names, file.problems, ungrouped=True)
    if (
        any(table.cells("offset"))
        and np.isnan(numbers["offset"][list(chain(*rows.values()))]).any()
    ):
        raise UserError("some of its rows have no time offset")
    found, live = LabelSet(), []
    further: dict[str, list[str]] = defaultdict(list)
    if len(file.problems.errors) > before:
        return found
    moments = _moments(table, numbers[ends[0]], numbers[ends[1]])
    for (name, rater, *_), indices in rows.items():
        first, where = indices[0], table.where(indices[0])
        facts = {column: cells[first] for column, cells in table.columns.items()}
        if "live" in facts.get("setting", "").lower() or facts.get("video") == "LIVE":
            live.append(name)
            continue
        with file.problems.at(where):
            own = sorted((moments[index] for index in indices), key=lambda one: one[0].start)
            events = [event for event, _ in own] if "start" in table.columns else paired(own)
            offset, total = (
                float(np.nan_to_num(numbers[key][first])) if key in numbers else 0.0
                for key in ("offset", "total")
            )
            if players := _players(facts, further):
                clock = ObservationClock(players, offset)
            else:
                files = list(dict.fromkeys(event.video for event, _ in own))
                clock = ObservationClock([Player(files, [None] * len(files))], offset, total=total)
            coding = Coding(file.path, {}, rater, name)
            found.labels += observed(coding, clock, events, where, read_mark(facts.get("mark", "")))
            found.codings.append(coding)
    if live and len(live) == len(rows):
        raise UserError("it has only live observations, which have no video")
    file.problems.count(f"live observations in {file.path}, left out as they have no video", live)
    for what, files in further.items():
        cameras = "further cameras (their offsets are in the .boris project, but not an export)"
        file.problems.count(f"{cameras}, {what}", files)
    return found


def _moments(table: Table, starts: np.ndarray, ends: np.ndarray) -> list[tuple[Label, str]]:
    modifiers = [table.columns[name] for name in MODIFIERS if name in table.columns]
    columns = (table.cells(name) for name in ("video", "label", "subject", "kind"))
    moments = []
    for index, cells in enumerate(zip(starts.tolist(), ends.tolist(), *columns, strict=True)):
        start, end, video, label, subject, kind = cells
        kind, fault = kind.upper(), ""
        if not label or math.isnan(start) or (math.isnan(end) and kind != "POINT"):
            start, fault = 0.0, "it lacks its behaviour, its start or its stop"
        elif "start" not in table.columns and kind not in ("START", "STOP", "POINT"):
            fault = f"its type {kind!r} is not START, STOP or POINT"
        if fault or kind == "POINT":
            end, kind = start, "POINT"
        subject = "" if subject.lower() == NO_SUBJECT else subject
        modifier = "|".join(column[index] for column in modifiers).rstrip("|")
        place = table.where(index)
        moments.append(
            (Label(video, start, end, label, place, False, None, subject, modifier, fault), kind)
        )
    return moments


def _players(facts: dict[str, str], further: dict[str, list[str]]) -> list[Player]:
    """From `player #1:a.mp4;b.mp4|player #2:c.mp4`, and lengths that are laid out alike.

    `further` gathers the other players' files, under what becomes of them.
    """
    before, *lists = re.split(r"(?i)\|?\s*player #\d+:\s*", facts.get("source", ""))
    if before or not lists:
        if not facts.get("video"):
            raise UserError("it names no media file")
        return []
    players: list[Player] = []
    stated = facts.get("lengths", "").split("|")
    for number, names in enumerate(lists):
        # A name may hold a semicolon, but hardly straight after an extension.
        files = [tidy(name) for name in re.findall(r"(.+?(?:\.\w{2,5}(?=;)|$));?", names)]
        texts = stated[number].replace(",", ".").split(";") if len(stated) == len(lists) else []
        known = len(texts) == len(files) and all(re.fullmatch(r"\d+\.?\d*", t) for t in texts)
        lengths = [float(text) or None for text in (texts if known else "0" * len(files))]
        # A spreadsheet may have rewritten a lone number, which nothing needs.
        players.append(Player(files, lengths if len(stated) + len(files) > 2 else [None]))
    main = sum(filter(None, players[0].lengths))
    for number, player in enumerate(players[1:], 1):
        if abs(sum(filter(None, player.lengths)) - main) > SLACK:
            players[number] = player._replace(offset=None)
            what = "left unlabelled, as their lengths differ from the first player's"
        else:
            what = "taken to start with the first player"
        further[what] += player.files
    return players


def _with_preamble(table: Table) -> Table:
    """Before BORIS 8, a tabular export gave the observation's facts above its header."""
    pairs = [(tidy(row[0]).lower(), tidy(row[1])) for row in table.above if len(row) > 1]
    players = defaultdict(list)
    for key, value in pairs:
        if key.startswith("player #"):
            players[key].append(value)
    if players:
        facts = {
            "observation": dict(pairs).get("observation id", ""),
            "offset": dict(pairs).get("time offset (s)", ""),
            "rater": next((value for key, value in pairs if key in RATER.split()), ""),
            "source": "|".join(f"{key}:{';'.join(files)}" for key, files in players.items()),
        }
        for name, value in facts.items():
            table.columns[name], table.units[name] = [value] * len(table.rows), None
    return table
