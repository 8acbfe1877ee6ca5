"""Timing this machine: its arithmetic, and its decoding of a video. Each takes a moment."""

import math
import time
from contextlib import suppress
from itertools import islice

import numpy as np

from agt.pipeline.errors import UserError
from agt.pipeline.media.containers import VideoFile, open_video
from agt.pipeline.media.frame_folders import frame_files

CHANNELS, SIDE, LAYERS = 384, 16, 4  # a few layers of a usual size, 0.3 GFLOP in all
DECODING_SECONDS = 0.1


def layer_seconds(precision: str) -> float:
    """The CPU time of some convolutions in OpenVINO, in float32, int8 or bfloat16.

    A processor that has no bfloat16 gives its time for float32.
    """
    import openvino as ov
    from openvino import opset13 as op

    shape = 1, SIDE, SIDE, CHANNELS
    given = op.parameter(shape, np.float32)
    node = op.transpose(given, [0, 3, 1, 2])
    whole = np.random.default_rng(0).integers(-63, 64, (CHANNELS, CHANNELS, 1, 1), np.int8)
    for _ in range(LAYERS):
        kernel = op.constant(whole / np.float32(1000))
        if precision == "int8":
            node = op.fake_quantize(node, *map(np.float32, (0, 2, 0, 2)), 256)
            kernel = op.multiply(op.convert(op.constant(whole), np.float32), np.float32(0.001))
        node = op.relu(op.convolution(node, kernel, [1, 1], [0, 0], [0, 0], [1, 1]))
    core = ov.Core()
    narrow = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    options = {
        "INFERENCE_NUM_THREADS": 1,
        "ENABLE_CPU_PINNING": False,
        "INFERENCE_PRECISION_HINT": "bf16" if narrow and precision == "bfloat16" else "f32",
    }
    model = ov.Model([op.transpose(node, [0, 2, 3, 1])], [given])
    request = core.compile_model(model, "CPU", options).create_infer_request()
    pictures, times = [np.ones(shape, np.float32)], []
    for _ in range(30):
        started = time.perf_counter()
        request.infer(pictures)
        times.append(time.perf_counter() - started)
    return min(times)  # one that nothing interrupted: Windows counts CPU time too coarsely


def frame_seconds(video: VideoFile) -> tuple[float, float] | None:
    """The CPU time to decode one of the video's frames, and to scale one down."""
    with suppress(UserError, OSError):  # the check of the videos reports it
        path = frame_files(video.path)[0] if video.path.is_dir() else video.path
        with open_video(path) as (container, stream):
            stream.codec_context.thread_count = 1
            started, count = time.thread_time(), 0
            for frame in islice(container.decode(stream), 200):  # noqa: B007 (the last is kept)
                count += 1
                if count >= 10 and time.thread_time() - started > DECODING_SECONDS:
                    break
            if count:
                decoding, scaling = (time.thread_time() - started) / count, math.inf
                for _ in range(3):
                    started = time.perf_counter()
                    frame.reformat(160, 160, "rgb24", threads=1)
                    scaling = min(scaling, time.perf_counter() - started)
                return decoding, scaling
    return None
