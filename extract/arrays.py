"""Importing features that were made elsewhere, as .npy, .npz, .pt or HDF5, into shards."""

import pickle
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from agt.pipeline.errors import UserError, listing
from agt.pipeline.features.fingerprints import Fingerprint
from agt.pipeline.features.shards import GROUP_ROWS, ShardInfo, read_info, read_rows, writing_shard
from agt.pipeline.features.store import ShardStore
from agt.pipeline.limits import FEATURE_WIDTH
from agt.pipeline.media.arrays import HDF5_ENDINGS, ArrayFile, ArrayShape
from agt.pipeline.problems import Problems
from agt.pipeline.progress import progress

UNREADABLE = ValueError, OSError, EOFError, RuntimeError, zipfile.BadZipFile, pickle.PickleError


def import_arrays(files: Mapping[ArrayFile, Fingerprint], source: str, store: ShardStore) -> None:
    """Give each file a shard. Those that fail are named at the end."""
    problems, missing = Problems(), [file for file in files if not store.find(files[file])]
    store.make_way(store.new_shard(file.name, files[file]) for file in missing)
    for file in progress(f"import {source}", len(missing), "videos", items=missing):
        with problems.at(file):
            same = (one for one in store.candidates(files[file]) if _holds(one, file, source))
            if (shard := next(same, None)) is None:
                import_array(file, shard := store.new_shard(file.name, files[file]), source)
            store.record(files[file], shard)
    problems.stop_on_errors()


def import_array(file: ArrayFile, shard: Path, source: str = "imported") -> None:
    with _opened(file) as array:
        info = _info(file, array, source)
        with writing_shard(shard, file.name, info.stride, info.window) as writer:
            for _, rows in _blocks(array):
                writer.add(rows)
            writer.finish(info.duration, info.recipe)


def describe_array(file: ArrayFile) -> ArrayShape:
    """It reads all of the array, and refuses one that could not be trained on."""
    with _opened(file) as array:
        for first, rows in _blocks(array):
            if not (finite := np.isfinite(rows)).all():
                row, column = np.argwhere(~finite)[0]
                raise UserError(
                    f"row {first + row}, column {column} (from 0) is NaN or infinite. Fill the "
                    "gaps first, for example by interpolating over time"
                )
        return ArrayShape(*map(int, array.shape))


def _holds(shard: Path, file: ArrayFile, source: str) -> bool:
    """Whether a shard that other code made is what this code would make."""
    with suppress(UserError), _opened(file) as array:
        return read_info(shard) == _info(file, array, source) and all(
            np.array_equal(rows, read_rows(shard, first, first + len(rows)))
            for first, rows in _blocks(array)
        )
    return False


def _info(file: ArrayFile, array: Any, source: str) -> ShardInfo:
    rows, width = map(int, array.shape)
    stride, window = file.span or ((file.duration or 0) / rows,) * 2
    recipe = {"stream": "imported"} | ({} if source == "imported" else {"source": source})
    duration = file.duration or (rows - 1) * stride + window
    return ShardInfo(file.name, duration, stride, window, rows, width, recipe)


def _blocks(array: Any) -> Iterator[tuple[int, np.ndarray]]:
    for first in range(0, len(array), GROUP_ROWS):
        with np.errstate(over="ignore"):  # what overflows is refused as infinite
            yield first, np.asarray(array[first : first + GROUP_ROWS], np.float32)


@contextmanager
def _opened(file: ArrayFile) -> Iterator[Any]:
    """The file's one array of numbers shaped (rows, width). No code in the file is run."""
    with ExitStack() as stack:
        try:
            found = _contents(file, stack)
        except UNREADABLE as error:
            cause = str(error).partition("\n")[0]
            raise UserError(f"it is not a whole file of plain arrays ({cause:.100})") from None
        usable = [k for k, a in found.items() if a.ndim == 2 and a.size and a.dtype.kind in "fiub"]
        if len(usable) != 1:
            held = listing(f"{name} {one.dtype} {one.shape}".strip() for name, one in found.items())
            raise UserError(
                f"it holds {held or 'no arrays'}, and not one array of numbers shaped (rows, width)"
            )
        if (width := found[usable[0]].shape[1]) > FEATURE_WIDTH:
            raise UserError(f"its rows are {width} wide, past the limit of {FEATURE_WIDTH}")
        yield found[usable[0]]


def _contents(file: ArrayFile, stack: ExitStack) -> dict[str, Any]:
    ending = file.path.suffix.lower()
    if ending == ".npy":
        return {"": np.lib.format.open_memmap(file.path, mode="r")}
    if ending == ".npz":
        return dict(np.lib.npyio.NpzFile(stack.enter_context(file.path.open("rb"))))
    if ending in HDF5_ENDINGS:
        import h5py

        top = stack.enter_context(h5py.File(file.path, "r"))[file.key or "/"]
        inner = {"": top}
        if isinstance(top, h5py.Group):
            top.visititems(inner.__setitem__)
        return {name: one for name, one in inner.items() if isinstance(one, h5py.Dataset)}
    import torch

    saved = torch.load(file.path, map_location="cpu", weights_only=True)
    named = saved if isinstance(saved, dict) else {"": saved}
    return {name: t.detach().float().numpy() for name, t in named.items() if torch.is_tensor(t)}
