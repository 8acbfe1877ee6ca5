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
    change: bool = False  # the change in brightness, in grey levels, as a third channel


IMAGENET = Scaling((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
UNSCALED = Scaling((0, 0, 0), (1, 1, 1))


@dataclass(frozen=True)
class Backbone:
    weights: dict[str, Scaling]  # by name. A user's own file is scaled like the first
    width: int
    seconds: float  # of CPU, for a row at its own size in float32, on docs/performance.md's core
    size: int = 224  # unless `features.size` gives another
    chunk: int = CHUNK
    frames: tuple[int, ...] | None = None  # those of a row's chunk that it is given, if not all
    rows: int = 1  # whose frames it is given together, as one clip
    rgb: bool = True
    flow: FlowInput | None = None  # None if it takes only RGB
    learned: bool = True  # if not, it is always computed in float32, on the CPU
    # An I3D takes `features.weights`, and is unrolled over time for OpenVINO. Any other backbone
    # has one set of weights, and is converted as it is.
    i3d: bool = False

    @property
    def seen(self) -> tuple[int, ...]:
        return self.frames or tuple(range(self.chunk))

    @property
    def streams(self) -> tuple[str, ...]:
        return ("rgb",) * self.rgb + ("flow",) * bool(self.flow)


BACKBONES = {
    "i3d_r50": Backbone(
        {"kinetics": Scaling((0.45,) * 3, (0.225,) * 3), "imagenet": IMAGENET},
        width=2048,
        seconds=0.6,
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
    "dinov2": Backbone(
        {"facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056": IMAGENET},
        width=1152,
        seconds=0.065,
        size=168,
        frames=(2, 3, 4, 5, 6),
    ),
    "vjepa2": Backbone(
        {"facebook/vjepa2-vitl-fpc64-256@b3c1679b7c34d3255ef3547f27c7b226aefab26f": IMAGENET},
        width=1024,
        seconds=0.55,
        size=160,
        frames=(3, 5),  # every second sample, which is near the 4 a second that it was trained on
        rows=4,
    ),
    "motion": Backbone(
        {"none": UNSCALED},
        width=179,
        seconds=0.001,
        size=128,
        frames=(2, 3, 4, 5),
        rgb=False,
        flow=FlowInput(unit=1, magnitude=False, to_next_frame=False, change=True),
        learned=False,
    ),
}
