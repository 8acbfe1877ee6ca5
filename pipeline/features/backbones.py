"""The table of backbones. Each one's network is the file of its name in extract/backbones/."""

from dataclasses import dataclass
from typing import NamedTuple

CHUNK = 8  # sampled frames in a row's span, unless the backbone has its own number
HOP = 4  # sampled frames from one row to the next


class Scaling(NamedTuple):
    """What the weights were trained on: pictures from 0 to 1, less `mean`, over `std`."""

    mean: tuple[float, float, float]
    std: tuple[float, float, float]


class FlowInput(NamedTuple):
    unit: float  # the motion, in 224ths of the frame, that is given as 1
    magnitude: bool  # as a third channel, beside x and y
    to_next_frame: bool  # of the video itself, and not to the next sample


IMAGENET = Scaling((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


@dataclass(frozen=True)
class Backbone:
    weights: dict[str, Scaling]  # by name. A user's own file is scaled like the first
    width: int
    seconds: float  # of CPU, for a row at size 224 on a core like that of docs/performance.md
    chunk: int = CHUNK
    flow: FlowInput | None = None  # None if it takes only RGB
    # An I3D takes `features.weights`, and is unrolled over time for OpenVINO. Any other backbone
    # has one set of weights, and runs as it is through torch.
    i3d: bool = False


BACKBONES = {
    "i3d_r50": Backbone(
        {"kinetics": Scaling((0.45,) * 3, (0.225,) * 3), "imagenet": IMAGENET},
        width=2048,
        seconds=0.55,
        flow=FlowInput(unit=10, magnitude=True, to_next_frame=False),
        i3d=True,
    ),
    "inception_i3d": Backbone(
        {"kinetics": Scaling((0.5,) * 3, (0.5,) * 3)},
        width=1024,
        seconds=0.25,
        flow=FlowInput(unit=20, magnitude=False, to_next_frame=True),
        i3d=True,
    ),
}
