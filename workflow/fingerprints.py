"""Fingerprints of videos and arrays, remembered so that an unchanged file is not read again."""

from pathlib import Path

from agt.pipeline.digests import file_digest, video_digest
from agt.pipeline.files import read_json, write_json


def fingerprints(paths: list[Path], memory: Path) -> dict[Path, str]:
    """A touched file keeps its fingerprint; a replaced one does not, whatever its date."""
    before = read_json(memory) if memory.exists() else {}
    after = {}
    for path in paths:
        status = path.stat()
        # No copying tool can set the change time.
        state = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        known = before.get(str(path))
        if known is None or known[1:] != state:
            known = [(file_digest if path.suffix == ".npy" else video_digest)(path), *state]
        after[str(path)] = known
    if after != before:
        write_json(memory, after, indent=None)
    return {path: after[str(path)][0] for path in paths}
