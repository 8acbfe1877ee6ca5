"""A BORIS project: its ethogram, and each observation's media and events."""

import math
from typing import Any

from agt.pipeline.dataset.readers.boris.observations import (
    ObservationClock,
    Player,
    observed,
    paired,
)
from agt.pipeline.dataset.readers.columns import RATER
from agt.pipeline.dataset.readers.drafts import MARK_NAME, read_mark
from agt.pipeline.dataset.readers.labels import Coding, Label, LabelFile, LabelSet
from agt.pipeline.errors import UserError
from agt.pipeline.tables.cells import tidy
from agt.pipeline.tables.headings import column_places


def read_boris_project(file: LabelFile, project: dict[str, Any]) -> LabelSet:
    kinds = {
        tidy(entry["code"]): "STATE" if "state" in entry["type"].lower() else "POINT"
        for entry in project["behaviors_conf"].values()
    }
    found, live, empty = LabelSet(), [], []
    for name, observation in project["observations"].items():
        where = f"{file.path}, observation {name}"
        if observation["type"] == "LIVE":
            live.append(name)
            continue
        with file.problems.at(where):
            variables = observation.get("independent_variables", {})
            places = column_places(list(variables), {"rater": RATER}).get("rater", [])
            rater = tidy(str(list(variables.values())[places[0]])) if places else ""
            coding = Coding(file.path, {}, rater, name)
            clock = _clock(observation)
            events = _events(observation["events"], kinds, where)
            mark = read_mark(str(variables.get(MARK_NAME, "")))
            found.labels += observed(coding, clock, events, where, mark)
            found.codings.append(coding)
            empty += [name] * (not events and not mark)
    if len(live) == len(project["observations"]):
        raise UserError("the project has no observation of a video")
    file.problems.count(f"live observations in {file.path}, left out as they have no video", live)
    file.problems.count(
        f"observations in {file.path} with no events, taken as videos in which nothing happens",
        empty,
    )
    return found


def _events(rows: list[list], kinds: dict[str, str], where: str) -> list[Label]:
    moments = []
    for time, subject, code, modifier, *_ in sorted(rows, key=lambda row: float(row[0])):
        label, place = tidy(code), f"{where} at {float(time):g} s"
        moment = Label("", float(time), float(time), label, place)
        moment = moment._replace(subject=tidy(subject), modifier=tidy(modifier))
        if label not in kinds:
            moment = moment._replace(fault=f"{label!r} is not in the project's ethogram")
        moments.append((moment, kinds.get(label, "POINT")))
    if not all(math.isfinite(moment.start) for moment, _ in moments):
        raise UserError("one of its events has no time")
    return paired(moments)


def _clock(observation: dict[str, Any]) -> ObservationClock:
    if observation["type"] == "IMAGES":
        raise UserError("it is of pictures, and only observations of media files are read")
    info = observation.get("media_info", {})
    # Before BORIS 7 only the second player had an offset.
    offsets = info.get("offset") or {"2": observation.get("time offset second player", 0)}
    dates = info.get("media_creation_time", {})
    dated = observation.get("media_creation_date_as_offset")
    players: list[Player] = []
    for number, files in sorted(dict(observation["file"]).items()):
        if files:
            lengths = [float(info.get("length", {}).get(name) or 0) or None for name in files]
            # BORIS shifts only a further player that holds a single file.
            offset = float(offsets.get(number) or 0) if players and len(files) == 1 else 0.0
            starts = [float(dates[name]) for name in files] if dated and not players else None
            players.append(Player(files, lengths, None if dated and players else offset, starts))
    if not players:
        raise UserError("it names no media file")
    first, last = observation.get("observation time interval") or (0, 0)
    interval = float(first), float(last) or math.inf
    if not math.isfinite(offset := float(observation.get("time offset") or 0)):
        raise UserError("its time offset is not a number")
    return ObservationClock(players, offset, interval)
