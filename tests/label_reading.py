"""Reading a folder's labels for videos that need not exist, and writing small BORIS projects."""

import json
from types import SimpleNamespace

from agt.pipeline.dataset.annotations import label_table, read_labels
from agt.pipeline.dataset.names import bare
from agt.pipeline.dataset.videos import Video
from agt.pipeline.problems import Problems
from agt.pipeline.settings.config import validated

INF = float("inf")


def put(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def finder(videos=None, asked=None):
    """Any name is a video, of 12 s at 10 frames a second unless `videos` gives its facts."""

    def find(written, where):
        name = bare(written.replace("\\", "/").rpartition("/")[2])
        (set() if asked is None else asked).add(name)
        return Video(name, name, **(videos or {}).get(name, {"duration": 12, "fps": 10}))

    return find


def read(folder, videos=None, **labels):
    settings, problems, asked = validated({"labels": labels}), Problems(), set()
    found = read_labels(folder, settings, problems)
    table = label_table(found, finder(videos, asked), settings.labels, problems)
    table = table.round(4).sort_values(["video", "start", "end", "label"])
    rows = [tuple(row) for row in table[["video", "start", "end", "label"]].to_numpy().tolist()]
    return SimpleNamespace(
        rows=[row for row in rows if row[3]],
        gaps=[row[:3] for row in rows if not row[3]],
        errors="\n".join(problems.errors),
        notes="\n".join(problems.notes),
        asked=asked,
        found=found,
    )


def rows(folder, videos=None, **labels):
    result = read(folder, videos, **labels)
    assert result.errors == ""
    return result.rows


def observation(players, moments, **more):
    """`players` has {file: length} for each; a moment is time, behaviour, subject, modifier."""
    padded = [(*moment, "", "")[:4] for moment in moments]
    lengths = {name: length for player in players for name, length in player.items()}
    return {
        "type": "MEDIA",
        "file": {str(n): list(player) for n, player in enumerate(players, 1)},
        "events": [[time, who, code, modifier, ""] for time, code, who, modifier in padded],
        "time offset": more.pop("offset", 0),
        "media_info": {"length": lengths} | more.pop("info", {}),
    } | more


def project(**observations):
    kinds = {"run": "State event", "sit": "State event with coding map", "peck": "Point event"}
    ethogram = {str(n): {"code": c, "type": kind} for n, (c, kind) in enumerate(kinds.items())}
    return {"behaviors_conf": ethogram, "observations": observations}
