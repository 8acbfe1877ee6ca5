"""From HDR (PQ or HLG, in BT.2020 colours) to the ordinary picture that the networks know.

FFmpeg's own conversion darkens such pictures and dulls their colours by a tenth or more.
"""

from functools import cache

import numpy as np
from av.video.reformatter import ColorTrc

HDR_TRANSFERS = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
WHITE = 203.0  # cd/m2, the reference white of ITU-R BT.2408
KNEE = 0.75  # of white; brighter light is squeezed into what is left
BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def to_sdr(picture: np.ndarray, transfer: int) -> np.ndarray:
    """uint16 RGB, coded with the transfer function, as uint8 RGB."""
    light = np.maximum(_light(transfer)[picture] @ BT2020_TO_BT709.T, 0)
    light = np.minimum(light, KNEE) + (1 - KNEE) * np.tanh(np.maximum(light - KNEE, 0) / (1 - KNEE))
    return np.rint(255 * light ** (1 / 2.4)).astype(np.uint8)


@cache
def _light(transfer: int) -> np.ndarray:
    """Each 16-bit code's displayed light as a share of white, by the curves of ITU-R BT.2100."""
    code = np.linspace(0, 1, 1 << 16)
    if transfer == ColorTrc.SMPTE2084:
        power = code ** (1 / 78.84375)
        ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
        light = 10000 * ratio ** (1 / 0.1593017578125)
    else:
        bright = (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = 1000 * np.where(code <= 0.5, code**2 / 3, bright) ** 1.2
    return (light / WHITE).astype(np.float32)
