"""Compiling a graph for this processor."""

import platform
import threading

import cv2
import openvino as ov

# OpenVINO's bindings let go of the GIL while they set up C++ statics, so two threads that make
# their first call together deadlock. Only the waiting, which is all of the time, is outside this.
CALLING = threading.Lock()
# Processors without VNNI add pairs of products in 16 bits, which 8-bit weights would overflow.
# With 7 bits none can.
WEIGHT_LEVELS = 63
AVX2 = 11  # its number in OpenCV


def has_bfloat16() -> bool:
    return "BF16" in ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def predates_avx2() -> bool:
    return platform.machine() in ("x86_64", "AMD64") and not cv2.checkHardwareSupport(AVX2)


def compiled(model: ov.Model, cores: int = 1, bfloat16: bool = False) -> ov.CompiledModel:
    """For up to `cores` callers at once, each of which gets one core."""
    options = {
        "NUM_STREAMS": cores,
        "INFERENCE_NUM_THREADS": cores,
        "ENABLE_CPU_PINNING": False,
        "ENABLE_HYPER_THREADING": True,  # `cores` counts them, and OpenVINO would not
        "INFERENCE_PRECISION_HINT": "bf16" if bfloat16 else "f32",
    }
    return ov.Core().compile_model(model, "CPU", options)
