"""Telling a model's draft from a person's labels, by a mark that the draft carries.

The mark is a digest of the events alone, so opening and saving the file in its tool keeps it true.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from agt.pipeline.dataset.names import bare
from agt.pipeline.dataset.readers.labels import Coding, LabelSet
from agt.pipeline.digests import digest
from agt.pipeline.errors import listing
from agt.pipeline.problems import Problems
from agt.pipeline.tables.cells import tidy

MARK_NAME = "agt draft"  # of the ELAN property, and the BORIS variable, that holds the mark
TIERS_NAME = "agt tiers"  # of the ELAN property that gives each tier's class

Events = Iterable[tuple[float, float, str]]  # start, end and label


class Mark(NamedTuple):
    events: str
    video: str  # the video's name, where that is not its file's: one of two cages, say

    def __str__(self) -> str:
        return f"events-{self.events}" + f" of {self.video}" * bool(self.video)

    def fits(self, events: Events) -> bool:
        return self.events == events_digest(events)


def events_digest(events: Events) -> str:
    rows = sorted(
        f"{start * 1000:.0f} {end * 1000:.0f} {tidy(name)}" for start, end, name in events
    )
    return digest(rows)[:16]


def read_mark(text: str) -> Mark | None:
    found = re.fullmatch(r"events-(\w+)(?: of (.+))?", text.strip())
    return Mark(found[1], found[2] or "") if found else None


def matches(pattern: str, names: Iterable[str]) -> bool:
    """Whether a setting's value is one of the names, in any case, with * for any text."""
    wanted = tidy(pattern).casefold().replace("[", "[[]")
    return any(name and fnmatchcase(name.casefold(), wanted) for name in names)


def checked_codings(found: LabelSet, accept: tuple[str, ...], problems: Problems) -> list[Coding]:
    """The codings that are a person's work. The other drafts' videos join `not_labelled`."""
    kept, drafts = [], defaultdict(list)
    for coding in found.codings:
        names = [coding.file.name, coding.name]
        if coding.unchanged and len(coding.videos) == 1:
            file = next(iter(coding.videos)).replace("\\", "/").rpartition("/")[2]
            names += [file, bare(file)]
        if coding.unchanged and not any(matches(pattern, names) for pattern in accept):
            drafts[coding.file].append(coding)
        else:
            kept.append(coding)
    worked_on = {coding.file for coding in kept}
    for path, codings in drafts.items():
        found.not_labelled += [video for coding in codings for video in coding.videos]
        if path in worked_on:
            problems.count(
                f"drafts in {path} that nobody has changed, left unlabelled (name any that are "
                "right in labels.accept)",
                [coding.name for coding in codings],
            )
    if untouched := [path for path in drafts if path not in worked_on]:
        problems.error(
            listing(untouched),
            "this is a model's draft, with no sign that anybody has changed it. Correct it, or "
            "take it out of the dataset. If you have checked it and it is right, say so in "
            f"config.yaml: `labels: {{accept: [{untouched[0].name!r}]}}`",
        )
    return kept
