"""Starting a model, and the state that one training step advances."""

import copy
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from agt.train.config import TrainConfig
from agt.train.features import VideoFeatures
from agt.train.loss import losses
from agt.train.model.embedding import Embedding
from agt.train.model.ensemble import Ensemble
from agt.train.records import Batch, Targets

WARM_UP = 0.05  # of the steps
AVERAGED = 0.1  # the share of the steps that the kept weights are a running mean of
STATISTICS_VIDEOS, STATISTICS_ROWS = 200, 2048


def fresh_model(plan: TrainConfig, videos: list[VideoFeatures], seed: int) -> Ensemble:
    """An untrained model. The default recipe's knows the scale of the training features."""
    torch.manual_seed(seed)
    model = Ensemble(plan)
    if plan.recipe == "paper":
        return model
    moments = []
    for video in videos[:: math.ceil(len(videos) / STATISTICS_VIDEOS)]:
        rows = video.rows(0, min(video.info.rows, STATISTICS_ROWS))
        moments.append((rows.mean(0, dtype=float), rows.var(0, dtype=float)))
    means, variances = map(np.stack, zip(*moments, strict=True))
    variance = variances.mean(0) + means.var(0)
    # A channel that hardly varies here must not explode on a video where it does.
    spread = np.sqrt(variance + 0.1 * variance.mean() + 1e-20)
    for module in model.modules():
        if isinstance(module, Embedding):
            module.mean.copy_(torch.from_numpy(means.mean(0)))
            module.spread.copy_(torch.from_numpy(spread))
    return model


def learning_rate(plan: TrainConfig, step: int) -> float:
    done = step / plan.steps
    if plan.recipe == "paper":
        return plan.lr * (1.0 if done < 2 / 3 else 0.1)
    rising = min(1.0, (step + 1) / (WARM_UP * plan.steps))
    return plan.lr * rising * (0.05 + 0.95 * (1 + math.cos(math.pi * done)) / 2)


class Trainer:
    def __init__(self, model: Ensemble, plan: TrainConfig, device: torch.device) -> None:
        self.plan, self.device = plan, device
        self.model = model.to(device).train()
        self.forward: nn.Module = self.model  # replaced by a wrapper, where processes share work
        self.kept = self.model if plan.recipe == "paper" else copy.deepcopy(self.model)
        self.parameters: list[Tensor] = list(self.model.parameters())
        matrices = [p for p in self.parameters if p.ndim > 1 or plan.recipe == "paper"]
        others = [p for p in self.parameters if p.ndim <= 1 and plan.recipe != "paper"]
        groups: list[dict[str, Any]] = [{"params": matrices}, {"params": others, "weight_decay": 0}]
        self.adam = torch.optim.AdamW(groups, plan.lr, weight_decay=plan.weight_decay, fused=True)
        self.mixed = device.type == "cuda" and torch.cuda.is_bf16_supported(
            including_emulation=False
        )

    def step(self, step: int, batch: Batch) -> dict[str, Tensor]:
        """Learn from one batch, and return its losses without waiting for their values."""
        features, mask, *targets = (
            tensor.to(self.device, non_blocking=True)
            for tensor in (batch.features, batch.mask, *batch.targets)
        )
        batch = batch._replace(features=features, mask=mask, targets=Targets(*targets))
        torch.manual_seed(batch.seeds[0])  # for dropout
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.mixed):
            outputs = self.forward(features, mask, batch.seeds)
        each = [losses(output, batch, self.plan) for output in outputs]
        terms = {name: torch.stack([one[name] for one in each]).sum() for name in each[0]}
        self.adam.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        if self.plan.recipe != "paper":
            for member in self.model.members:
                nn.utils.clip_grad_norm_(member.parameters(), 1.0, foreach=True)
        for group in self.adam.param_groups:
            group["lr"] = learning_rate(self.plan, step)
        self.adam.step()
        if self.kept is not self.model:
            share = min(1.0, max(1 / (AVERAGED * self.plan.steps), 1 / (step + 1)))
            with torch.no_grad():
                torch._foreach_lerp_(list(self.kept.parameters()), self.parameters, share)
        return {name: term.detach() / len(each) for name, term in terms.items()}

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name).state_dict() for name in ("model", "kept", "adam")}

    def restore(self, state: dict[str, Any]) -> None:
        for name, values in state.items():
            getattr(self, name).load_state_dict(values)
