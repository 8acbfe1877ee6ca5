"""ELAN's .eaf files: one video each, with annotations on named tiers."""

from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from agt.pipeline.dataset.readers.labels import Label, LabelSet
from agt.pipeline.errors import UserError
from agt.pipeline.problems import Problems
from agt.pipeline.settings.labels import Labels
from agt.pipeline.tables.cells import tidy


def read_elan(path: Path, settings: Labels, problems: Problems) -> LabelSet:
    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise UserError(f"it is not an ELAN file ({error})") from None
    tiers = {tier.get("TIER_ID", ""): tier for tier in root.iter("TIER")}
    filled = [name for name, tier in tiers.items() if len(tier)]
    wanted = settings.tiers or (filled if len(filled) == 1 else ())
    if filled and not set(wanted) & set(tiers):
        raise UserError(
            "name the tiers that hold your labels in config.yaml, as `labels: {tiers: [NAME]}`. "
            f"Those with annotations are: {', '.join(filled)}"
        )
    problems.count(f"tiers that {path} lacks", [name for name in wanted if name not in tiers])
    media = sorted(root.iter("MEDIA_DESCRIPTOR"), key=lambda m: "audio" in m.get("MIME_TYPE", ""))
    link = media[0].attrib if media else {}
    video = unquote(link.get("MEDIA_URL") or link.get("RELATIVE_MEDIA_URL") or path.stem)
    origin = int(link.get("TIME_ORIGIN", 0))  # where in the video the annotation's clock starts
    slots = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")}
    entries = {entry.get("ANNOTATION_ID"): entry for entry in root.iterfind("TIER/ANNOTATION/*")}
    found = LabelSet()
    for name in set(wanted) & set(tiers):
        for entry in tiers[name].iterfind("ANNOTATION/*"):
            where = f"{path}, annotation {entry.get('ANNOTATION_ID')}"
            timed = entry
            for _ in tiers:  # a dependent tier takes its parent's times
                timed = entries.get(timed.get("ANNOTATION_REF"), timed)
            times = [slots.get(timed.get(f"TIME_SLOT_REF{end}")) for end in (1, 2)]
            label = tidy(entry.findtext("ANNOTATION_VALUE") or "")
            if None in times or entry.get("PREVIOUS_ANNOTATION"):
                problems.error(where, "it is not aligned in time; align it in ELAN")
            elif not label:
                problems.error(where, "it has no label; give it one, or delete it")
            else:
                start, end = ((int(time or 0) + origin) / 1000 for time in times)
                found.labels.append(Label(video, start, end, label, where))
    found.labels.sort()
    return found
