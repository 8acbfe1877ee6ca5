"""An ELAN file to correct: a tier for each class, and under it a tier of the events' scores."""

import json
import os
import re
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from agt.eval.exports.drafts import BLANK_SEAL, Recording, write_sealed
from agt.pipeline.dataset.readers.drafts import MARK_NAME, TIERS_NAME
from agt.pipeline.dataset.readers.elan.eaf import SCORE_TYPE, as_written

EVENT_TYPE = "event"
SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
MEDIA_TYPES = {".mp4": "video/mp4", ".mov": "video/quicktime", ".mpg": "video/mpeg"}


def write_elan(recording: Recording, classes: list[str], path: Path) -> None:
    events = recording.milliseconds()
    root = Element("ANNOTATION_DOCUMENT", AUTHOR="agt", FORMAT="3.0", VERSION="3.0")
    root.set("DATE", datetime.now(UTC).isoformat(timespec="seconds"))
    root.set(SCHEMA, "http://www.mpi.nl/tools/elan/EAFv3.0.xsd")
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    SubElement(header, "MEDIA_DESCRIPTOR", _link(recording.file, path))
    order, slots = SubElement(root, "TIME_ORDER"), {}
    # At one time, ends come before starts.
    moments = sorted((event[end], -end, n) for n, event in enumerate(events) for end in (0, 1))
    for place, (time, end, number) in enumerate(moments, 1):
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=f"ts{place}", TIME_VALUE=str(time))
        slots[number, -end] = f"ts{place}"
    taken: set[str] = set()
    lanes = _lanes(events)
    firsts = {name: _tier_name(name, taken) for name in classes}
    tiers = {}
    for name in classes:
        for lane, numbers in enumerate(lanes[name] or [[]]):
            tier = _tier_name(name, taken) if lane else firsts[name]
            tiers[tier] = name
            own = SubElement(root, "TIER", TIER_ID=tier, LINGUISTIC_TYPE_REF=EVENT_TYPE)
            scores = SubElement(root, "TIER", LINGUISTIC_TYPE_REF=SCORE_TYPE, PARENT_REF=tier)
            scores.set("TIER_ID", _tier_name(f"{tier} score", taken))
            for number in numbers:
                key = f"a{number + 1}"
                times = {f"TIME_SLOT_REF{end + 1}": slots[number, end] for end in (0, 1)}
                _annotate(own, "ALIGNABLE", as_written(name), ANNOTATION_ID=key, **times)
                ids = {"ANNOTATION_ID": f"a{len(events) + number + 1}", "ANNOTATION_REF": key}
                _annotate(scores, "REF", f"{events[number][3]:.3f}", **ids)
    properties = {
        "lastUsedAnnotationId": str(2 * len(events)),
        MARK_NAME: recording.mark((s / 1000, e / 1000, label) for s, e, label, _ in events),
        TIERS_NAME: json.dumps(tiers),
        "agt seal": BLANK_SEAL,
    }
    for name, value in properties.items():
        SubElement(header, "PROPERTY", NAME=name).text = value
    SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=EVENT_TYPE, TIME_ALIGNABLE="true")
    kind = {"LINGUISTIC_TYPE_ID": SCORE_TYPE, "CONSTRAINTS": "Symbolic_Association"}
    SubElement(root, "LINGUISTIC_TYPE", kind, TIME_ALIGNABLE="false")
    SubElement(root, "CONSTRAINT", STEREOTYPE="Symbolic_Association", DESCRIPTION="One for each")
    indent(root)
    write_sealed(path, tostring(root, "UTF-8", xml_declaration=True))


def _link(video: Path, path: Path) -> dict[str, str]:
    """ELAN takes an address as a plain path, so nothing in it is percent-encoded."""
    whole = video.absolute().as_posix()
    link = {
        "MEDIA_URL": f"file:{whole}" if whole.startswith("//") else f"file:///{whole.lstrip('/')}"
    }
    if video.absolute().anchor == path.absolute().anchor:  # on one drive
        relative = Path(os.path.relpath(video, path.parent)).as_posix()
        link["RELATIVE_MEDIA_URL"] = relative if relative.startswith("../") else f"./{relative}"
    link["MIME_TYPE"] = MEDIA_TYPES.get(video.suffix.lower(), "video/*")
    return {key: re.sub(r"[\x00-\x1f\ud800-\udfff]", "?", value) for key, value in link.items()}


def _lanes(events: list[tuple[int, int, str, float]]) -> dict[str, list[list[int]]]:
    """Each class's events by number, on as many tiers as keep them from overlapping."""
    lanes: dict[str, list[list[int]]] = defaultdict(list)
    for number, (start, _, label, _) in enumerate(events):
        free = next((lane for lane in lanes[label] if events[lane[-1]][1] <= start), None)
        if free is None:
            lanes[label].append([number])
        else:
            free.append(number)
    return lanes


def _tier_name(wanted: str, taken: set[str]) -> str:
    name, number = as_written(wanted), 1
    while name in taken:
        number += 1
        name = f"{as_written(wanted)} ({number})"
    taken.add(name)
    return name


def _annotate(tier: Element, kind: str, text: str, **attributes: str) -> None:
    entry = SubElement(SubElement(tier, "ANNOTATION"), f"{kind}_ANNOTATION", attributes)
    SubElement(entry, "ANNOTATION_VALUE").text = text
