"""`labels.rename`: merging classes, dropping them, and making classes of BORIS's modifiers."""

from collections import defaultdict

from agt.pipeline.dataset.readers.labels import Label
from agt.pipeline.errors import listing
from agt.pipeline.problems import Problems
from agt.pipeline.tables.cells import tidy


def old_names(label: Label) -> list[str]:
    """What a rule may call a label, from the most exact."""
    return [f"{label.label}|{label.modifier}"] * bool(label.modifier) + [label.label]


def require_known(labels: list[Label], rules: dict[str, str], problems: Problems) -> None:
    """A misspelt rule would leave its class as it was, unnoticed."""
    if rules:
        known = {name for label in labels if not label.ignore for name in old_names(label)}
        for name in rules:
            if name not in known:
                there = listing(sorted(known), 20)
                problems.error("labels.rename", f"no label is {name!r}. There are: {there}")


def renaming(pairs: tuple[tuple[str, str], ...]) -> dict[str, str]:
    return {tidy(old): tidy(new) for old, new in pairs}


def renamed(labels: list[Label], rules: dict[str, str]) -> list[Label]:
    """Events of merged classes that overlap or touch become one: a walk into a run is one move."""
    if not rules:
        return labels
    kept: dict[int, Label] = {}
    origins, groups = {}, defaultdict(list)
    for index, label in enumerate(labels):
        old = next((name for name in old_names(label) if name in rules), label.label)
        if label.ignore:
            kept[index] = label
        elif new := rules.get(old, old):
            kept[index] = label._replace(label=new, modifier=label.modifier * (old not in rules))
            origins[index] = old
            if label.start < label.end and not label.fault:
                groups[label.video, label.subject, new].append(index)
    for group in groups.values():
        last, *rest = sorted(group, key=lambda index: kept[index].start)
        for index in rest:
            if kept[index].start > kept[last].end or origins[index] == origins[last]:
                last = index
            elif (end := kept.pop(index).end) > kept[last].end:
                kept[last], origins[last] = kept[last]._replace(end=end), origins[index]
    return list(kept.values())
