"""The state that one training step advances: the model, its optimisers and its running mean."""

import copy
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from agt.train.model.ensemble import Ensemble
from agt.train.muon import Muon
from agt.train.recipes.base import Recipe
from agt.train.records import Batch, Targets

AVERAGE_EVERY = 4  # steps, counted back from the last


class Trainer:
    def __init__(self, model: Ensemble, recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.device, config = recipe, device, recipe.config
        self.model = model.to(device).train()
        self.forward: nn.Module = self.model  # replaced by a wrapper, where processes share work
        self.ema = (
            AveragedModel(self.model, multi_avg_fn=self._average) if recipe.averaged else None
        )
        matrices = recipe.muon_matrices(model)
        self.muon = Muon(matrices, config.lr, config.weight_decay) if matrices else None
        taken = set(matrices)
        rest = [p for p in model.parameters() if p not in taken]
        decayed = [p for p in rest if p.ndim > 1 or recipe.decay_biases]
        others = [p for p in rest if p.ndim <= 1 and not recipe.decay_biases]
        groups: list[dict[str, Any]] = [{"params": decayed}, {"params": others, "weight_decay": 0}]
        self.adam = torch.optim.AdamW(
            groups, config.lr, weight_decay=config.weight_decay, fused=True
        )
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
        each = [self.recipe.losses(output, batch) for output in outputs]
        terms = {name: torch.stack([one[name] for one in each]).sum() for name in each[0]}
        self.model.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        if self.recipe.clip_norm:
            for member in self.model.members:
                nn.utils.clip_grad_norm_(member.parameters(), self.recipe.clip_norm, foreach=True)
        for optimiser in filter(None, (self.adam, self.muon)):
            for group in optimiser.param_groups:
                group["lr"] = self.recipe.learning_rate(step)
            optimiser.step()
        if self.ema and (self.recipe.config.steps - 1 - step) % AVERAGE_EVERY == 0:
            self.ema.update_parameters(self.model)
        return {name: term.detach() / len(each) for name, term in terms.items()}

    def _average(self, means: Any, weights: Any, count: Any) -> None:
        """A plain mean at first, so that the untrained weights do not linger; then exponential."""
        span = self.recipe.averaged * self.recipe.config.steps / AVERAGE_EVERY
        share = min(1.0, max(1 / span, 1 / (int(count) + 1)))
        get_ema_multi_avg_fn(1 - share)(means, weights, count)

    def result(self) -> Ensemble:
        """A copy of the model that training would give if it ended now, ready to detect."""
        return copy.deepcopy(cast(Ensemble, self.ema.module) if self.ema else self.model).eval()

    def state_dict(self) -> dict[str, Any]:
        parts = {
            "model": self.model,
            "ema": self.ema,
            "adam": self.adam,
            "muon": self.muon,
        }
        return {name: part.state_dict() for name, part in parts.items() if part is not None}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, values in state.items():
            getattr(self, name).load_state_dict(values)
