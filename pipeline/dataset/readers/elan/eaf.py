"""ELAN's .eaf files: annotations on named tiers, for one video or several that play together."""

import json
import re
from collections import Counter
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from agt.pipeline.dataset.readers.drafts import MARK_NAME, TIERS_NAME, matches, read_mark
from agt.pipeline.dataset.readers.labels import (
    SOUND_ENDINGS,
    Coding,
    Label,
    LabelFile,
    LabelSet,
    outside,
)
from agt.pipeline.dataset.readers.tiers import chosen_tiers
from agt.pipeline.errors import UserError
from agt.pipeline.tables.cells import tidy

SCORE_TYPE = "agt score"  # the type of the tiers on which a draft shows its scores


def as_written(label: str) -> str:
    """XML cannot hold control characters, so a draft shows their symbols, such as ␇."""
    return re.sub("[\x00-\x1f\ufffe\uffff]", lambda c: chr(0x2400 + min(ord(c[0]), 0x26)), label)


def read_elan(file: LabelFile, root: Element) -> LabelSet:
    tiers = {tidy(tier.get("TIER_ID", "")): tier for tier in root.iter("TIER")}
    properties = {one.get("NAME"): one.text or "" for one in root.iterfind("HEADER/PROPERTY")}
    mark = read_mark(properties.get(MARK_NAME, ""))
    classes = json.loads(properties.get(TIERS_NAME) or "{}")
    wanted = _draft_tiers(file, tiers, classes) if mark else _tiers(file, tiers)
    spelt = {as_written(name): name for name in classes.values()}
    media = _videos(file, root, encoded=not mark)
    if mark and mark.video:
        media = {mark.video: next(iter(media.values()))}
    slots = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")}
    entries = {entry.get("ANNOTATION_ID"): entry for entry in root.iterfind("TIER/ANNOTATION/*")}
    parents = {entry.get("ANNOTATION_REF") for entry in entries.values()}
    codings: dict[str, Coding] = {}
    events = []
    for name in wanted:
        rater = "" if mark else tidy(tiers[name].get("ANNOTATOR", ""))
        coding = codings.setdefault(rater, Coding(file.path, {}, rater))
        subject = tidy(tiers[name].get("PARTICIPANT", ""))
        # On a tier that stands for one class, annotations need no text.
        implied = classes.get(name, name) if mark or not _texts(tiers[name]) else ""
        for entry in tiers[name].iterfind("ANNOTATION/*"):
            timed = entry
            for _ in tiers:  # a dependent tier takes its parent's times
                timed = entries.get(timed.get("ANNOTATION_REF"), timed)
            times = [slots.get(timed.get(f"TIME_SLOT_REF{end}")) for end in (1, 2)]
            text = tidy(entry.findtext("ANNOTATION_VALUE") or "")
            label, fault = spelt.get(text, text) or implied, ""
            # Retyped text keeps its score. An annotation that was moved here keeps its old text.
            scored = name not in classes or entry.get("ANNOTATION_ID") in parents
            if None in times or entry.get("PREVIOUS_ANNOTATION"):
                fault = "it is not aligned in time; align it in ELAN"
            elif not label:
                fault = "it has no label; give it one, or delete it"
            elif label != implied and label in classes.values() and not scored:
                fault = f"it says {label!r} on the tier {name!r}; make the two agree"
            start, end = (int(time or 0) / 1000 for time in times)
            where = f"{file.path}, annotation {entry.get('ANNOTATION_ID')}"
            events.append(Label("", start, end, label, where, False, coding, subject, "", fault))
    found = LabelSet(codings=list(codings.values()) or [Coding(file.path, {})])
    events.sort(key=lambda event: event[1:4])
    for coding in found.codings:
        coding.videos, coding.cameras = dict.fromkeys(media, str(file.path)), len(media) > 1
        if mark:
            coding.draft = coding.exclusive = coding.complete = True
            coding.unchanged = mark.fits(event[1:4] for event in events)
    for video, origin in media.items():
        found.labels += [
            one._replace(
                video=video, start=round(one.start + origin, 3), end=round(one.end + origin, 3)
            )
            for one in events
        ]
        for coding in found.codings:  # ELAN never shows what comes before the origin
            found.labels += outside(video, origin, float("inf"), str(file.path), coding)
    return found


def _texts(tier: Element) -> set[str]:
    return {tidy(value.text or "") for value in tier.iter("ANNOTATION_VALUE")} - {""}


def _tiers(file: LabelFile, tiers: dict[str, Element]) -> list[str]:
    filled = [name for name, tier in tiers.items() if len(tier)]
    if not file.settings.tiers and len(filled) > 1:
        # A tier for each rater, or for each subject, is chosen by labels.rater or labels.subject.
        people = [(tiers[n].get("ANNOTATOR", ""), tiers[n].get("PARTICIPANT", "")) for n in filled]
        types = {tiers[name].get("LINGUISTIC_TYPE_REF") for name in filled}
        words = Counter(word for name in filled for word in _texts(tiers[name]))
        picked = any(matches(one, sum(people, ())) for one in file.settings.rater)
        alike = len(types) == 1 and (picked or max(words.values(), default=0) > 1)
        if alike and all(map(any, people)) and len(set(people)) == len(people):
            return filled
    return chosen_tiers(file, tiers, filled)


def _draft_tiers(file: LabelFile, tiers: dict[str, Element], classes: dict[str, str]) -> list[str]:
    """Every class's tier, and those that a person has added for classes."""
    wanted: list[str] = []
    others: list[str] = []
    for name, tier in tiers.items():
        if name in classes or name in file.settings.tiers:
            wanted.append(name)
        elif tier.get("LINGUISTIC_TYPE_REF") != SCORE_TYPE and len(tier):
            (wanted if _texts(tier) <= {name, *classes.values()} else others).append(name)
    if others and not file.settings.tiers:
        raise UserError(
            f"it has tiers that were added to the draft: {', '.join(others)}. Name those that "
            "hold labels in labels.tiers or, if none does, name any of the draft's own there"
        )
    file.problems.count(f"added tiers of {file.path}, not in labels.tiers and so left out", others)
    return wanted


def _videos(file: LabelFile, root: Element, encoded: bool) -> dict[str, float]:
    """Each linked video, and the second in it at which the annotations' clock starts."""
    videos, sounds = {}, {}
    for link in root.iter("MEDIA_DESCRIPTOR"):
        if address := link.get("MEDIA_URL") or link.get("RELATIVE_MEDIA_URL"):
            # ELAN writes a path as it is, but other programs encode theirs.
            address = unquote(address) if encoded and " " not in address else address
            origin = int(link.get("TIME_ORIGIN", 0)) / 1000
            if "audio" in link.get("MIME_TYPE", "") or address.lower().endswith(SOUND_ENDINGS):
                sounds[address.rpartition(".")[0]] = origin
            else:
                videos[address] = origin
    return videos or dict(list(sounds.items())[:1]) or {file.video or file.path.stem: 0.0}
