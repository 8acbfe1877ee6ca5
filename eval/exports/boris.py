"""A BORIS project to correct: an observation for each video, and a behaviour for each class."""

import json
import string
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import Any

from agt.eval.exports.colours import class_colours
from agt.eval.exports.drafts import BLANK_SEAL, Recording, write_sealed
from agt.pipeline.dataset.readers.drafts import MARK_NAME

KEYS = string.ascii_lowercase + string.digits  # that code each behaviour at the keyboard


def write_boris(recordings: list[Recording], classes: list[str], path: Path) -> None:
    now = datetime.now().isoformat(timespec="seconds")
    colours = class_colours(classes)
    ethogram = {
        str(number): {
            "type": "State event",
            "key": KEYS[number : number + 1],
            "code": name,
            "color": "#" + bytes(colours[name]).hex(),
            **dict.fromkeys(("description", "category", "modifiers", "excluded", "coding map"), ""),
        }
        for number, name in enumerate(classes)
    }
    variable = {
        "label": MARK_NAME,
        "description": "Tells agt whether the events have been changed. Leave it as it is.",
        "type": "text",
        "default value": "",
        "possible values": "",
    }
    project = {
        "project_format_version": "7.0",
        "project_name": path.stem,
        "project_date": now,
        "project_description": f"A model's events, each with its score as a comment. {BLANK_SEAL}",
        "time_format": "hh:mm:ss",
        "subjects_conf": {},
        "behaviors_conf": ethogram,
        "behavioral_categories": [],
        "behavioral_categories_config": {},
        "independent_variables": {"0": variable},
        "observations": {one.name: _observation(one, now) for one in recordings},
        "coding_map": {},
        "behaviors_coding_map": [],
        "converters": {},
    }
    # BORIS opens a project in the system's encoding, so all of it is ASCII.
    write_sealed(path, json.dumps(project).encode())


def _observation(recording: Recording, date: str) -> dict[str, Any]:
    file, events = recording.file.absolute().as_posix(), _in_turn(recording)
    rate = float(recording.header.fps or 0) if recording.header else 0.0
    moments = [
        [time, "", label, "", comment, round(time * rate) if rate else "NA"]
        for start, end, label, score in events
        for time, comment in ((start, f"score {score:.3f}"), (end, ""))
    ]
    return {
        "type": "MEDIA",
        "file": {str(player): [file] * (player == 1) for player in range(1, 9)},
        "date": date,
        "description": "",
        "time offset": 0.0,
        "observation time interval": [0, 0],
        "independent_variables": {MARK_NAME: recording.mark(event[:3] for event in events)},
        "events": sorted(moments, key=lambda moment: moment[:3]),
        "visualize_spectrogram": False,
        "visualize_waveform": False,
        "close_behaviors_between_videos": False,
        "media_info": {
            "length": {file: recording.length},
            "fps": {file: rate},
            "hasVideo": {file: True},
            "hasAudio": {file: False},  # which only its plots of sound ask
            "offset": {"1": 0.0},
        },
    }


def _in_turn(recording: Recording) -> list[tuple[float, float, str, float]]:
    """BORIS pairs a behaviour's moments in turn, so its events cannot overlap or share a moment.

    Two that overlap meet in the middle, and one that lies inside another joins it.
    """
    lanes: dict[str, list[list]] = defaultdict(list)
    for start, end, label, score in recording.milliseconds():
        lane = lanes[label]
        if lane and start <= lane[-1][1]:
            middle = max((start + lane[-1][1]) // 2, lane[-1][0] + 1)
            if end <= max(lane[-1][1], middle + 1):
                lane[-1][1:] = max(end, lane[-1][1]), max(score, lane[-1][2])
                continue
            lane[-1][1], start = middle, middle + 1
        lane.append([start, end, score])
    return [
        (start / 1000, end / 1000, label, score)
        for label, lane in lanes.items()
        for start, end, score in lane
    ]
