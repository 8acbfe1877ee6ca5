"""Optical flow between two pictures, and its scaling for each backbone."""

import math
import threading

import cv2
import numpy as np

from agt.pipeline.features.backbones import FlowInput

LIMIT = 20.0  # pixels, in a frame of REFERENCE_SIZE
REFERENCE_SIZE = 224

cv2.setNumThreads(1)  # the extraction's own threads fill the cores
_estimators = threading.local()  # OpenCV's estimators keep buffers, so threads cannot share one


def optical_flow(
    first: np.ndarray, second: np.ndarray, method: str, change: bool = False
) -> np.ndarray:
    """Motion (x, y) from one RGB picture to the next, as float16 (size, size, 2).

    The unit is 1/224 of the frame, so the same motion has the same value at any size.
    `change` adds a channel: by how many grey levels each pixel differs.
    """
    size = len(first)
    kept = vars(_estimators)
    if (method, size) not in kept:
        kept[method, size] = _estimator(method, size)  # type: ignore[index]
    grey = [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in (first, second)]
    field = kept[method, size].calc(*grey, None)  # type: ignore[index]
    field = np.clip(field * (REFERENCE_SIZE / size), -LIMIT, LIMIT)
    return (np.dstack([field, cv2.absdiff(*grey)]) if change else field).astype(np.float16)


def _estimator(method: str, size: int) -> cv2.DenseOpticalFlow:
    if method == "tvl1":
        return cv2.optflow.DualTVL1OpticalFlow_create()
    estimator = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    # The preset stops at a quarter of the resolution, which is too coarse for small frames.
    estimator.setFinestScale(min(2, max(0, round(math.log2(size / 56)))))
    return estimator


def flow_input(fields: np.ndarray, wanted: FlowInput) -> np.ndarray:
    """Flow (..., 2) as float32 network input."""
    fields = fields.astype(np.float32)
    if wanted.magnitude:
        x, y = fields[..., 0], fields[..., 1]
        fields = np.stack([x, y, np.minimum(np.sqrt(x * x + y * y), LIMIT)], axis=-1)
    return fields / wanted.unit
