"""One set of labels for each video: finding those that were labelled twice, and choosing.

Two codings of a video add up where they plainly share out the work, by class, subject or
stretch of time. Otherwise each event would be there twice, and a perfect detector would score 50.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import combinations, permutations

from agt.pipeline.dataset.readers.drafts import matches
from agt.pipeline.dataset.readers.labels import Coding, Label, unlabelled
from agt.pipeline.errors import listing
from agt.pipeline.problems import Problems

ALL = ("all",)  # as labels.rater or labels.subject, it pools them
ENOUGH_TO_SPAN = 3  # fewer events than this say little about which stretch was watched


@dataclass(eq=False)
class Pass:
    """One coding's labels of one video."""

    coding: Coding
    where: str
    complete: bool  # shown to reach the end of the video
    events: list[Label] = field(default_factory=list)
    gaps: list[Label] = field(default_factory=list)  # the stretches that it leaves UNLABELLED

    @property
    def author(self) -> object:
        return self.coding.rater or (self.coding.file, self.coding.name)

    def extent(self) -> tuple[float, float]:
        few = len(self.events) < (1 if self.coding.loose else ENOUGH_TO_SPAN)
        if self.gaps or self.complete or self.coding.exclusive or few:
            starts = [gap.end for gap in self.gaps if gap.start == 0]
            ends = [gap.start for gap in self.gaps if gap.end == math.inf]
            return max(starts, default=0.0), min(ends, default=math.inf)
        return min(one.start for one in self.events), max(one.end for one in self.events)

    def apart_from(self, other: Pass) -> bool:
        (start, end), (other_start, other_end) = self.extent(), other.extent()
        return min(end, other_end) <= max(start, other_start)


def is_named(coding: Coding, pattern: str) -> bool:
    """A rater is known by name, or by an observation, a sheet, a file or a folder."""
    path = coding.file
    names = [coding.rater, coding.name, path.name, path.stem, path.parent.name]
    return matches(pattern, names)


def choose_raters(
    passes: dict[str, list[Pass]], wanted: tuple[str, ...], problems: Problems
) -> dict[str, list[Pass]]:
    """Each video's passes that count. The first of `wanted` to have labelled it goes first."""
    if wanted == ALL:
        return passes
    classes: dict[object, set[str]] = defaultdict(set)
    codings = {one.coding for own in passes.values() for one in own}
    for one in (one for own in passes.values() for one in own):
        classes[one.author] |= {event.label for event in one.events}

    def rivals(one: Pass, other: Pass) -> bool:
        mine, theirs = classes[one.author], classes[other.author]
        who, whom = ({event.subject for event in each.events} - {""} for each in (one, other))
        if who and whom and not who & whom:
            return False
        shared = one.coding.exclusive or other.coding.exclusive or not mine or not theirs
        return (shared or bool(mine & theirs)) and not one.apart_from(other)

    def rank(one: Pass) -> int:
        places = (place for place, name in enumerate(wanted) if is_named(one.coding, name))
        return next(places, len(wanted))

    raters = sorted({coding.rater for coding in codings} - {""})
    for name in wanted:
        if not problems.errors and not any(is_named(coding, name) for coding in codings):
            known = f"There are: {listing(raters, 20)}" if raters else "No file names its rater"
            problems.error("labels.rater", f"no rater, observation or file is {name!r}. {known}")
            return passes
    by_name = any(matches(name, raters) for name in wanted)
    chosen, doubled, joined, others = {}, {}, [], []
    for video, own in passes.items():
        kept: list[Pass] = []
        for one in sorted(own, key=rank):
            unwanted = by_name and one.coding.rater and rank(one) == len(wanted)
            if not unwanted and not any(rank(k) < rank(one) and rivals(k, one) for k in kept):
                kept.append(one)
        if pairs := [pair for pair in combinations(kept, 2) if rivals(*pair)]:
            doubled[video] = list(dict.fromkeys(one for pair in pairs for one in pair))
        elif len(kept) > 1:
            joined.append(video)
        elif own and not kept:
            others.append(video)
        chosen[video] = kept
    left = Counter(
        one.coding.rater or one.coding.name or one.coding.file.name
        for video, own in passes.items()
        for one in own
        if one not in chosen[video]
        for _ in one.events
    )
    problems.count("raters left out", [f"{name}, {n} labels" for name, n in left.items()])
    if doubled:
        _refuse(doubled, problems)
    problems.count("videos whose labels are joined, being of different classes or times", joined)
    problems.count("videos that only raters outside labels.rater did, left unlabelled", others)
    return chosen


def _refuse(doubled: dict[str, list[Pass]], problems: Problems) -> None:
    passes = [one for own in doubled.values() for one in own]
    first = next(iter(doubled.values()))
    by_rater = len({one.coding.rater for one in first}) == len(first)
    by_file = len({one.coding.file for one in first}) == len(first)

    def called(coding: Coding) -> str:
        if by_rater and coding.rater:
            return coding.rater
        return str(coding.file) if by_file or not coding.name else coding.name

    best = first[0].coding
    example = called(best)
    if example == str(best.file):
        twins = sum(one.coding.file.name == best.file.name for one in first) > 1
        example = best.file.parent.name if twins else best.file.name
    problems.error(
        first[1].where,
        f"{listing(doubled, 5)}: labelled more than once, by "
        f"{listing(dict.fromkeys(called(one.coding) for one in passes), 12)}. Pooled, each event "
        "would count more than once. Remove all but one set, or choose with labels.rater, as "
        f"`labels: {{rater: {example!r}}}`. A list is an order of preference, and * is any text",
    )


def unlabelled_time(video: str, passes: list[Pass], where: str) -> list[Label]:
    """What is unlabelled, given all the passes that count."""
    if not passes:
        return [unlabelled(video, 0.0, math.inf, where, None)]
    if not all(one.apart_from(other) for one, other in permutations(passes, 2)):
        return [gap for one in passes for gap in one.gaps]  # each answers for its own classes
    gaps = passes[0].gaps
    for one in passes[1:]:
        gaps = [
            gap._replace(start=max(gap.start, other.start), end=min(gap.end, other.end))
            for gap in gaps
            for other in one.gaps
            if max(gap.start, other.start) < min(gap.end, other.end)
        ]
    return gaps
