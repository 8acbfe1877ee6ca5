"""The training loop: it resumes, keeps the best or the last weights, and can span processes."""

import logging
import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader

from agt.pipeline.errors import UserError
from agt.pipeline.progress import progress
from agt.train.checkpoint import save_tensors
from agt.train.config import TrainConfig
from agt.train.sampling import Batches, Example
from agt.train.trainer import Trainer, fresh_model, learning_rate

CURVE_POINTS = 100
LONGEST_STRETCH = 1000  # steps between points of the curves
VALIDATIONS = 10
SAVE_SECONDS = 30.0

log = logging.getLogger("agt")
Point = dict[str, float]  # a step, and the curves' values there


@dataclass(frozen=True)
class Training:
    data: list[Example]
    plan: TrainConfig
    seed: int
    resume: Path  # where the state is kept until the run is done
    key: str  # of all that the run depends on; a state with another is not resumed
    judge: Callable[[nn.Module], float] | None = None  # scores a model on the validation split
    report: Callable[[list[Point]], None] | None = None  # given the curves so far, as they grow


@dataclass
class Progress:
    step: int = 0  # of the last point of the curves
    recent: list[dict[str, Tensor]] = field(default_factory=list)  # each later step's losses
    curves: list[Point] = field(default_factory=list)
    best: dict[str, Tensor] | None = None
    best_score: float = -1.0


def fit(training: Training, device: torch.device, loaders: int = 0) -> Progress:
    """Train to the end. `best` then holds the weights to keep."""
    plan = training.plan
    rank, processes = 0, 1
    model = fresh_model(plan, [example.video for example in training.data], training.seed)
    optimiser = Trainer(model, plan, device)
    state = _resumed(training, optimiser)
    if distributed.is_initialized():
        rank, processes = distributed.get_rank(), distributed.get_world_size()
        optimiser.forward = nn.parallel.DistributedDataParallel(model)
    share = plan.batch_size // processes
    batches = Batches(training.data, plan, training.seed, slice(rank * share, (rank + 1) * share))
    steps = range(state.step + len(state.recent), plan.steps)
    loader = DataLoader(
        batches,
        None,
        sampler=steps,
        num_workers=loaders,
        pin_memory=device.type == "cuda",
        # Forked loaders share the features that are held in memory.
        multiprocessing_context="fork" if loaders and sys.platform == "linux" else None,
    )
    stretch = min(math.ceil(plan.steps / CURVE_POINTS), LONGEST_STRETCH)
    saved = time.monotonic()
    with progress("train", plan.steps, "steps", steps.start, quiet=rank > 0) as bar:
        for step, batch in zip(steps, loader, strict=True):
            state.recent.append(optimiser.step(step, batch))
            bar.update()
            if (step + 1) % stretch == 0 or step + 1 == plan.steps:
                point, state.recent = _point(state.recent, step + 1, plan), []
                if rank == 0:
                    _advance(state, point, training, optimiser.kept)
                    optimiser.model.train()  # which the judge may have turned off
                    bar.set_postfix_str(f"loss {point['loss']:.3f}", refresh=False)
            if rank == 0 and time.monotonic() - saved >= SAVE_SECONDS:
                saving = vars(state) | {"key": training.key, "optimiser": optimiser.state()}
                save_tensors(saving, training.resume)
                saved = time.monotonic()
    state.best = state.best or _weights(optimiser.kept)
    return state


def _resumed(training: Training, optimiser: Trainer) -> Progress:
    if training.resume.exists():
        saved: dict[str, Any] = torch.load(training.resume, "cpu", weights_only=True)
        if saved.pop("key") == training.key:
            optimiser.restore(saved.pop("optimiser"))
            saved["recent"] = [
                {name: term.to(optimiser.device) for name, term in terms.items()}
                for terms in saved["recent"]
            ]
            log.info("Resuming from step %d.", saved["step"] + len(saved["recent"]))
            return Progress(**saved)
    return Progress()


def _point(recent: list[dict[str, Tensor]], step: int, plan: TrainConfig) -> Point:
    means = torch.stack([torch.stack(list(terms.values())) for terms in recent]).mean(0)
    if distributed.is_initialized():
        distributed.all_reduce(means)
        means /= distributed.get_world_size()
    terms = {f"loss/{name}": mean for name, mean in zip(recent[0], means.tolist(), strict=True)}
    if bad := [name for name, mean in terms.items() if not math.isfinite(mean)]:
        raise UserError(
            f"Training diverged: {', '.join(bad)} became NaN or infinite by step {step}. The "
            f"features are finite, so lower train.lr (it is {plan.lr:g})."
        )
    return {"step": step, "loss": sum(terms.values()), "lr": learning_rate(plan, step - 1)} | terms


def _advance(state: Progress, point: Point, training: Training, model: nn.Module) -> None:
    step, steps = int(point["step"]), training.plan.steps
    if training.judge and step * VALIDATIONS // steps > state.step * VALIDATIONS // steps:
        point["validation_mAP"] = score = training.judge(model)
        if score >= state.best_score:
            state.best, state.best_score = _weights(model), score
    state.step = step
    state.curves.append(point)
    if training.report:
        training.report(state.curves)


def _weights(model: nn.Module) -> dict[str, Tensor]:
    return {name: value.cpu().clone() for name, value in model.state_dict().items()}
