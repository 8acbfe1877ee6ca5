"""Short digests of values, files and code, by which results are known to be current."""

import ast
import json
from functools import cache
from pathlib import Path
from stat import S_ISDIR
from typing import Any

import xxhash

from agt.pipeline.errors import UserError

PACKAGE = Path(__file__).resolve().parents[1]
SAMPLED_BLOCKS = 32
SAMPLED_BYTES = 8192


def digest(*values: Any) -> str:
    """Digest anything that JSON can hold."""
    return xxhash.xxh3_64_hexdigest(json.dumps(values, sort_keys=True).encode())


def file_digest(path: Path) -> str:
    """Digest all of a file, or of the files in a folder."""
    if path.is_dir():
        return digest({file.name: file_digest(file) for file in _files(path)})
    state = xxhash.xxh3_64()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            state.update(block)
    return state.hexdigest()


def file_state(path: Path) -> str:
    """Changes whenever the file may have. No copying tool can set the change time."""
    try:
        status = path.stat()
    except FileNotFoundError:
        if path.is_symlink():
            raise UserError(f"it is a link to {path.readlink()}, which is not there") from None
        raise
    if S_ISDIR(status.st_mode):
        return digest({file.name: file_state(file) for file in _files(path)})
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def sampled_digest(path: Path) -> str:
    """Digest a file's size and blocks from all along it, which is quick however large it is."""
    if path.is_dir():
        return digest([file.stat().st_size for file in _files(path)])
    size = path.stat().st_size
    if size <= SAMPLED_BLOCKS * SAMPLED_BYTES:
        return file_digest(path)
    state = xxhash.xxh3_64(str(size).encode())
    with path.open("rb", buffering=0) as file:
        for block in range(SAMPLED_BLOCKS):
            file.seek(block * (size - SAMPLED_BYTES) // (SAMPLED_BLOCKS - 1))
            state.update(file.read(SAMPLED_BYTES))
    return state.hexdigest()


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.is_file())


@cache
def code_digest(*patterns: str) -> str:
    """Digest the package's files that match; a pattern that starts with ! takes files out."""
    paths: set[Path] = set()
    for pattern in patterns:
        found = set(PACKAGE.glob(pattern.removeprefix("!")))
        paths = paths - found if pattern.startswith("!") else paths | found
    return digest([_meaning(path) for path in sorted(paths)])


@cache
def _meaning(path: Path) -> str:
    """A source file without its comments, docstrings and layout."""
    text = path.read_text(encoding="utf-8")
    if path.suffix != ".py":
        return text
    tree = ast.parse(text)
    definitions: list[Any] = [tree]
    for node in definitions:
        if ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
        definitions += [one for one in node.body if isinstance(one, ast.ClassDef | ast.FunctionDef)]
    return ast.unparse(tree)
