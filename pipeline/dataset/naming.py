"""Names for the videos that a command is given."""

import os
from collections import Counter
from functools import cache
from pathlib import Path

from agt.pipeline.dataset.names import ENDINGS, VIDEO_ENDINGS, bare, short_names, shortest_endings
from agt.pipeline.dataset.videos import find_files
from agt.pipeline.errors import UserError
from agt.pipeline.media.frame_folders import holds_frames
from agt.pipeline.tables.cells import tidy


def named_files(paths: list[Path], arrays: bool = False) -> dict[str, Path]:
    """The files given, and those in the folders given, by name.

    A dataset's video has the name that it has there, whatever else is given with it. Any other has
    its file's name, and as many of its folders as tell it from a namesake in the same command.
    """
    if not paths:
        raise UserError("No videos were given.")
    endings = ENDINGS if arrays else VIDEO_ENDINGS
    files: dict[Path, Path] = {}
    for path in paths:
        found = list(find_files(path, endings, frames=True).values()) if path.is_dir() else [path]
        if not found and holds_frames(one.name for one in path.iterdir()):
            found = [path]
        if broken := [file for file in found if file.is_symlink() and not file.exists()]:
            raise UserError(f"{broken[0]} is a link to {broken[0].readlink()}, which is not there.")
        if not found or not path.exists():
            raise UserError(f"There is no video at {path}.")
        files |= {Path(os.path.abspath(file)): file for file in found}  # noqa: PTH100 (keeps links)

    @cache
    def in_dataset(folder: Path) -> dict[Path, str]:
        if folder.name not in ("videos", "features") or not any(
            folder.parent.glob("[Aa]nnotations*")
        ):
            return {} if folder == folder.parent else in_dataset(folder.parent)
        places = find_files(folder, endings, frames=True)
        return {places[place]: name for place, name in short_names(places).items()}

    names = {file: in_dataset(file.parent).get(file) or bare(tidy(file.name)) for file in files}
    uses = Counter(names.values())
    shared = {file: tidy(file.as_posix()) for file, name in names.items() if uses[name] > 1}
    # Namesakes in one folder differ only by their extensions, which they then keep.
    stems = Counter(map(bare, shared.values()))
    shared = {file: path if stems[bare(path)] > 1 else bare(path) for file, path in shared.items()}
    longer = shortest_endings(set(shared.values()))
    return {longer[shared[file]] if file in shared else names[file]: files[file] for file in files}
