"""Every size and rate of a run. A checkpoint stores them as its `blueprint`."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class TrainConfig:
    recipe: str
    labels: list[str]
    inputs: int  # the features' width
    width: int
    heads: int
    encoder_layers: int
    decoder_layers: int
    nodes: int  # in a crop; for the paper, the most in a video
    queries: int  # for that many nodes
    dropout: float
    l1: float
    iou: float
    batch_size: int
    steps: int
    lr: float
    weight_decay: float
    epoch_steps: float = 1.0
    graph: bool = True
    members: int = 1  # models that are trained side by side, and detect together
    node_seconds: float = 0.0  # from here on, the default recipe's only
    scales: int = 1
    augmentation: float = 1.0
    outlier_limit: float = 0.0  # in spreads from a column's mean; 0 is none
    components: int = 0  # principal components that the features are reduced to; 0 is no reduction
    background: bool = False  # the per-frame head has a last output for "nothing goes on"
    stretch: float = 1.0  # detection also plays each window this much faster, and slower
    # The classes too long for a crop, whose candidates are their events.
    unbounded: list[int] = field(default_factory=list)
