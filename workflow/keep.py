"""Keeping features across an upgrade that changed the extraction code."""

from pathlib import Path

from agt.pipeline.features.store import CALIBRATION, StreamFolder
from agt.workflow.stage_code import stage_code


def keep_features(store: Path) -> int:
    """Move shards that earlier code made to where this code looks. Return how many moved."""
    moved = 0
    newest_first = sorted(store.glob("*-*-*/"), key=lambda path: -path.stat().st_mtime)
    for old in newest_first:
        name = StreamFolder.of(old)
        new = name._replace(code=stage_code(name.stream)).under(store)
        if new == old:
            continue
        if len({p.read_bytes() for folder in (old, new) for p in folder.glob(CALIBRATION)}) > 1:
            continue  # features of two calibrations must not mix
        new.mkdir(exist_ok=True)
        for path in [*old.glob(CALIBRATION), *old.glob("*.parquet")]:
            if not (new / path.name).exists():
                path.rename(new / path.name)
                moved += path.suffix == ".parquet"
    return moved
