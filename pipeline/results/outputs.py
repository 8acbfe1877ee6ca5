"""Keeping a command's output from replacing its input, or a file that may hold a person's work.

What agt writes is recorded in the cache folder, so that it can tell its own unchanged output.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from agt.pipeline.digests import digest, file_digest
from agt.pipeline.errors import UserError
from agt.pipeline.files import read_json, write_json
from agt.pipeline.machine import cache_folder


class Outputs:
    def __init__(
        self,
        inputs: Iterable[Path],
        overwrite: bool,
        may_hold_work: Callable[[Path], bool] = lambda path: True,
    ) -> None:
        """`may_hold_work` can clear a file by what is in it."""
        self.inputs = {_identity(path) for path in inputs if path.exists()}
        self.overwrite, self.may_hold_work = overwrite, may_hold_work

    def require_free(self, path: Path) -> None:
        if path.is_dir():
            raise UserError(f"{path} is a folder. Give the output a file's name.")
        if self.overwrite or not path.exists():
            return
        if _identity(path) in self.inputs:
            reason = "is one of this command's inputs"
        elif path.stat().st_size and made_from(path) is None and self.may_hold_work(path):
            reason = "is not as agt last wrote it, so it may hold somebody's work"
        else:
            return
        raise UserError(f"{path} {reason}. Choose another name, or add --overwrite to replace it.")

    def write(self, paths: Iterable[Path], write: Callable[[], None], source: str = "") -> None:
        """`source` is a digest of what the files are made from, for `made_from` to give back."""
        for path in (paths := list(paths)):
            self.require_free(path)
        try:
            write()
        finally:  # also after Ctrl-C: each is then either the new file, or one that was free
            for path in filter(Path.exists, paths if not self.overwrite else ()):
                _remember(path, "")
        for path in paths:
            _remember(path, source)


def made_from(path: Path) -> str | None:
    """None unless the file is as agt last wrote it there."""
    with suppress(OSError):
        content, source = read_json(_record(path))
        return source if content == file_digest(path) else None
    return None


def _remember(path: Path, source: str) -> None:
    with suppress(OSError):  # without a cache folder, repeating the command needs --overwrite
        write_json(_record(path), [file_digest(path), source])


def _record(path: Path) -> Path:
    return cache_folder() / "outputs" / digest(str(path.resolve()))


def _identity(path: Path) -> tuple[int, int]:
    return (status := path.stat()).st_dev, status.st_ino
