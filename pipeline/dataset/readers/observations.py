"""BORIS keeps one clock across the videos of an observation. This gives each its own."""

from collections import defaultdict
from collections.abc import Callable

from agt.pipeline.dataset.readers.labels import Label
from agt.pipeline.problems import Problems

SLACK = 1.0  # seconds by which BORIS and the container may disagree about a length


def on_own_clocks(
    labels: list[Label], duration: Callable[[str], float | None], problems: Problems
) -> list[Label]:
    """Shift each event by the videos before its own, and cut one that runs into the next."""
    moved = [label for label in labels if label.observation is None]
    observations = defaultdict(list)
    for label in labels:
        if label.observation is not None:
            observations[label.observation[0]].append(label)
    for name, events in observations.items():
        events.sort(key=lambda event: event.start)
        videos = list(dict.fromkeys(event.video for event in events))
        lengths = [duration(video) or 0.0 for video in videos]
        total = events[0].observation[1]  # type: ignore[index]
        if len(videos) == 1 and not (lengths[0] and total > lengths[0] + SLACK):
            moved += events
            continue
        offsets = {video: sum(lengths[:place]) for place, video in enumerate(videos)}
        if not all(lengths) or abs(sum(lengths) - total) > SLACK * len(videos):
            problems.error(
                events[0].where,
                f"the observation {name!r} lasts {total:g} s, and the videos with events in it "
                f"({', '.join(videos)}) add up to {sum(lengths):g} s, so its clock cannot be "
                "shared out. Each of its videos must be present, and have at least one event",
            )
            continue
        for event in events:
            for video, length in zip(videos, lengths, strict=True):
                start, end = event.start - offsets[video], event.end - offsets[video]
                if video == event.video or (start < 0 < end):
                    end = end if video == videos[-1] else min(end, length)
                    span = {"start": round(max(start, 0), 6), "end": round(max(end, 0), 6)}
                    moved.append(event._replace(video=video, **span))  # type: ignore[arg-type]
    return moved
