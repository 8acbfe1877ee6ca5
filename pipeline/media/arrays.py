"""Opening a user's .npy file of features."""

from pathlib import Path

import numpy as np

from agt.pipeline.errors import UserError
from agt.pipeline.limits import FEATURE_WIDTH

ARRAY_ENDINGS = {".npy", ".npz", ".pt", ".pth", ".h5", ".hdf5"}


def open_array(path: Path) -> np.ndarray:
    """Map the file into memory as (rows, width). Pickled objects are never loaded."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OSError) as error:
        raise UserError(f"it is not a whole .npy array of numbers ({error})") from None
    if array.ndim != 2 or not array.size or array.dtype.kind not in "fiub":
        raise UserError(f"it holds {array.dtype} {array.shape}, not numbers shaped (rows, width)")
    if array.shape[1] > FEATURE_WIDTH:
        raise UserError(f"its rows are {array.shape[1]} wide, past the limit of {FEATURE_WIDTH}")
    return array
