"""What a recipe provides. The trainer and the detector ask it, and never which one it is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from torch import Tensor, nn

from agt.train.config import TrainConfig
from agt.train.data.batches import Batches
from agt.train.data.examples import Example
from agt.train.data.features import VideoFeatures
from agt.train.data.timeline import Window
from agt.train.model.ensemble import Ensemble
from agt.train.model.reduction import Reduction
from agt.train.records import Batch, Output


class View(NamedTuple):
    """One input to the model at test time."""

    window: Window
    # (nodes, width), by the length of a node in the window's units. All cover the same time.
    features: dict[float, np.ndarray]
    # It answers for the detections whose middles lie between these positions.
    part: tuple[float, float] = (-np.inf, np.inf)


class Recipe(ABC):
    batches: ClassVar[type[Batches]]
    soft_nms: ClassVar[float] = 0.0  # its strength, unless detect.suppression gives one
    averaged: ClassVar[float] = 0.0  # the share of the steps that the final weights are a mean of
    clip_norm: ClassVar[float | None] = None  # of each member's gradient
    decay_biases: ClassVar[bool] = True  # and norms' gains, as well as the matrices

    def __init__(self, config: TrainConfig) -> None:
        self.config = config

    @staticmethod
    @abstractmethod
    def derive(
        given: dict[str, Any], videos: list[VideoFeatures], labels: pd.DataFrame
    ) -> TrainConfig:
        """Complete the given values from the training videos and labels."""

    @abstractmethod
    def member(self) -> nn.Module:
        """An untrained model."""

    def model(self) -> Ensemble:
        reduction = Reduction(self.config) if self.config.components else None
        return Ensemble((self.member() for _ in range(self.config.members)), reduction)

    def untrained(self, data: list[Example]) -> Ensemble:
        """The model to start from, which may take account of the training features."""
        return self.model()

    def muon_matrices(self, model: Ensemble) -> list[Tensor]:
        """The weights that Muon trains. AdamW trains the rest."""
        return []

    @abstractmethod
    def loss_sums(self, output: Output, batch: Batch) -> dict[str, Tensor]:
        """The terms of the loss, by name, each summed over the batch."""

    def losses(self, output: Output, batch: Batch) -> dict[str, Tensor]:
        """The terms for each of the actions that such a batch usually has."""
        actions = len(batch.seeds) * batch.usual_actions
        return {name: term / actions for name, term in self.loss_sums(output, batch).items()}

    @abstractmethod
    def learning_rate(self, step: int) -> float: ...

    @abstractmethod
    def views(self, video: VideoFeatures) -> Iterator[View]: ...

    def candidate_scores(self, scores: Tensor) -> Tensor:
        """From (queries, classes), with zero wherever a pair is not to be a detection."""
        return scores

    def node_scores(self, scores: Tensor) -> Tensor:
        """From (queries, classes), each query's claim to be drawn in the query graph."""
        return scores.amax(-1)
