"""Writing files so that a reader sees all of one or none of it."""

import json
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

# Called with the finished scratch file and its name-to-be, so that no kill can come in between.
before_rename: ContextVar[Callable[[Path, Path], None] | None] = ContextVar("watcher", default=None)


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which becomes `path` if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The leading dot hides what a kill leaves behind from Parquet readers.
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        if watcher := before_rename.get():
            watcher(partial, path)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any, indent: int | None = 1) -> None:
    """Without `indent` it is several times as fast, for large files that only programs read."""
    write_text(path, json.dumps(value, indent=indent, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
