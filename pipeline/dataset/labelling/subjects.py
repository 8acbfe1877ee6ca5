"""Whose actions count, where a file labels several animals or people in one video."""

from agt.pipeline.dataset.labelling.raters import ALL, Pass
from agt.pipeline.dataset.readers.drafts import matches
from agt.pipeline.errors import listing
from agt.pipeline.problems import Problems

NOBODY = "No focal subject"  # BORIS's name for it


def _subjects(passes: list[Pass]) -> tuple[set[str], set[str]]:
    """A video's subjects, and the classes that they have.

    Events with no subject belong to the scene, such as a light coming on, unless a subject has
    events of the same class. Then they are somebody else's.
    """
    pairs = {(event.subject, event.label) for one in passes for event in one.events}
    classes = {label for subject, label in pairs if subject}
    return {subject or NOBODY for subject, label in pairs if label in classes}, classes


def choose_subjects(
    passes: dict[str, list[Pass]], wanted: tuple[str, ...], problems: Problems
) -> dict[str, list[Pass]]:
    """Without the events of subjects that are not `wanted`, or the passes that had only those."""
    if not wanted or wanted == ALL:
        return passes
    found = {video: _subjects(own) for video, own in passes.items()}
    every = sorted({name for names, _ in found.values() for name in names})
    for name in wanted:
        if not matches(name, every):
            known = f"There are: {listing(every, 20)}" if every else "No file names one"
            problems.error("labels.subject", f"there is no subject {name!r}. {known}")
            return passes
    kept = {name for name in every if any(matches(pattern, [name]) for pattern in wanted)}
    chosen: dict[str, list[Pass]] = {}
    for video, own in passes.items():
        chosen[video], classes = [], found[video][1]
        for one in own:
            names = {event.subject or NOBODY for event in one.events if event.label in classes}
            if not names or names & kept:
                one.events = [
                    event
                    for event in one.events
                    if event.label not in classes or (event.subject or NOBODY) in kept
                ]
                chosen[video].append(one)
    problems.count(
        "videos with events only of subjects outside labels.subject, left unlabelled",
        [video for video, own in chosen.items() if not own],
    )
    return chosen


def require_one_subject(passes: dict[str, list[Pass]], problems: Problems) -> None:
    found = {video: _subjects(own)[0] for video, own in passes.items()}
    crowded = {v: names for v, names in found.items() if len({n.casefold() for n in names}) > 1}
    if crowded:
        names = sorted(set().union(*crowded.values()), key=lambda name: (name == NOBODY, name))
        problems.error(
            passes[next(iter(crowded))][0].where,
            f"{listing(crowded, 5)}: labelled for several subjects ({listing(names, 20)}). A model "
            "sees the whole picture, so cannot tell them apart. Choose with labels.subject, "
            f"as `labels: {{subject: {names[0]!r}}}`, or `subject: all` for anybody's",
        )
