"""Keeping a command's output from replacing its input, or a file that may hold a person's work.

What agt writes is recorded in the cache folder, so that it can tell its own unchanged output.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from agt.pipeline.digests import digest, file_digest
from agt.pipeline.errors import UserError
from agt.pipeline.files import before_rename, read_json, write_json
from agt.pipeline.machine import cache_folder


class Outputs:
    def __init__(
        self,
        command: str,
        inputs: Iterable[Path],
        overwrite: bool,
        may_hold_work: Callable[[Path], bool] = lambda path: True,
    ) -> None:
        """`may_hold_work` can clear a file by what is in it."""
        self.inputs = {_identity(path) for path in inputs if path.exists()}
        self.command, self.overwrite, self.may_hold_work = command, overwrite, may_hold_work

    def require_free(self, path: Path) -> None:
        if path.is_dir():
            raise UserError(f"{path} is a folder. Give the output a file's name.")
        if self.overwrite or not path.exists():
            return
        if _identity(path) in self.inputs:
            reason = "is one of this command's inputs"
        elif path.stat().st_size and self.made_from(path) is None and self.may_hold_work(path):
            reason = "is not as this command last wrote it, so it may hold somebody's work"
        else:
            return
        raise UserError(f"{path} {reason}. Choose another name, or add --overwrite to replace it.")

    def write(self, paths: Iterable[Path], write: Callable[[], None], source: str = "") -> None:
        """`source` is a digest of what the files are made from, for `made_from` to give back."""
        for path in (paths := list(paths)):
            self.require_free(path)

        def record(scratch: Path, path: Path) -> None:
            if path in paths:
                # The old content too, in case it is never replaced.
                old = {file_digest(path): ""} if self.made_from(path) is not None else {}
                with suppress(OSError):  # without a cache folder, a repeat needs --overwrite
                    write_json(self._record(path), old | {file_digest(scratch): source})

        token = before_rename.set(record)
        try:
            write()
        finally:
            before_rename.reset(token)

    def made_from(self, path: Path) -> str | None:
        """None unless the file is as this command last wrote it there."""
        with suppress(OSError):
            return read_json(self._record(path)).get(file_digest(path))
        return None

    def _record(self, path: Path) -> Path:
        return cache_folder() / "outputs" / digest(self.command, str(path.resolve()))


def _identity(path: Path) -> tuple[int, int]:
    return (status := path.stat()).st_dev, status.st_ino
