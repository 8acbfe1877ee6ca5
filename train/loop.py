"""The training loop: it resumes, keeps the best or the last weights, and can span processes."""

import logging
import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader

from agt.pipeline.errors import UserError
from agt.pipeline.progress import progress
from agt.train.checkpoint import save_tensors
from agt.train.config import TrainConfig
from agt.train.data.examples import Example
from agt.train.data.features import hold_what_fits
from agt.train.model.ensemble import Ensemble
from agt.train.recipes import recipe_of
from agt.train.recipes.base import Recipe
from agt.train.trainer import Trainer

CURVE_POINTS = 100
LONGEST_STRETCH = 1000  # steps between points of the curves
VALIDATIONS = 10
SAVE_SECONDS = 30.0
HELD_BYTES = 4 << 30  # a training set larger than this is read from disk a crop at a time

log = logging.getLogger("agt")
Point = dict[str, float]  # a step, and the curves' values there


@dataclass(frozen=True)
class Training:
    data: list[Example]
    config: TrainConfig
    seed: int
    resume: Path  # where the state is kept, also once the run is done
    key: str  # of all that the run depends on; a state with another is not resumed
    validate: Callable[[Ensemble], float] | None = None  # scores a model on the validation split
    report: Callable[[list[Point]], None] | None = None  # given the curves so far, as they grow
    afresh: bool = False  # train again even if that state is of a finished run


@dataclass
class Progress:
    step: int = 0  # of the last point of the curves
    recent: list[dict[str, Tensor]] = field(default_factory=list)  # each later step's losses
    curves: list[Point] = field(default_factory=list)
    best: dict[str, Tensor] | None = None
    best_score: float = -1.0
    cpu_seconds: float = 0.0


def fit(training: Training, device: torch.device, loaders: int = 0) -> Progress:
    """Train to the end. `best` then holds the weights to keep."""
    config, recipe = training.config, recipe_of(training.config)
    rank, processes, started = 0, 1, time.process_time()
    torch.manual_seed(training.seed)
    trainer = Trainer(recipe.untrained(training.data), recipe, device)
    state = _resumed(training, trainer)
    if distributed.is_initialized():
        rank, processes = distributed.get_rank(), distributed.get_world_size()
        trainer.forward = nn.parallel.DistributedDataParallel(trainer.model)
    size = config.batch_size // processes
    videos = trainer.model.inputs([example.video for example in training.data])
    hold_what_fits(videos, HELD_BYTES)
    data = [replace(one, video=video) for one, video in zip(training.data, videos, strict=True)]
    batches = recipe.batches(data, config, training.seed, slice(rank * size, (rank + 1) * size))
    steps = range(state.step + len(state.recent), config.steps)
    loader = DataLoader(
        batches,
        None,
        sampler=steps,
        num_workers=loaders,
        pin_memory=device.type == "cuda",
        # Forked loaders share the features that are held in memory.
        multiprocessing_context="fork" if loaders and sys.platform == "linux" else None,
    )
    stretch = min(math.ceil(config.steps / CURVE_POINTS), LONGEST_STRETCH)
    saved, started = time.monotonic(), started - state.cpu_seconds
    with progress("train", config.steps, "steps", steps.start, quiet=rank > 0) as bar:
        for step, batch in zip(steps, loader, strict=True):
            state.recent.append(_shared(trainer.step(step, batch)))
            bar.update()
            last = step + 1 == config.steps
            if (step + 1) % stretch == 0 or last:
                point, state.recent = _point(state.recent, step + 1, recipe), []
                if rank == 0:
                    _advance(state, point, training, trainer)
                    bar.set_postfix_str(f"loss {point['loss']:.3f}", refresh=False)
            if rank == 0 and (last or time.monotonic() - saved >= SAVE_SECONDS):
                state.cpu_seconds = time.process_time() - started
                saving = vars(state) | {"key": training.key, "trainer": trainer.state_dict()}
                save_tensors(saving, training.resume)
                saved = time.monotonic()
    state.best = state.best or _weights(trainer.result())
    return state


def _resumed(training: Training, trainer: Trainer) -> Progress:
    if not training.resume.exists():
        return Progress()
    saved: dict[str, Any] = torch.load(training.resume, "cpu", weights_only=True)
    finished = saved["step"] == training.config.steps
    if saved.pop("key") != training.key or (finished and training.afresh):
        return Progress()
    trainer.load_state_dict(saved.pop("trainer"))
    saved["recent"] = [
        {name: term.to(trainer.device) for name, term in terms.items()} for terms in saved["recent"]
    ]
    if finished:
        log.info(
            "These settings, labels and features have been trained already: the weights stand."
        )
    else:
        log.info("Resuming from step %d.", saved["step"] + len(saved["recent"]))
    return Progress(**saved)


def _shared(terms: dict[str, Tensor]) -> dict[str, Tensor]:
    """A step's losses as the mean of all processes', so that the first can save them for all."""
    if not distributed.is_initialized():
        return terms
    values = torch.stack(list(terms.values()))
    distributed.all_reduce(values)
    return dict(zip(terms, values / distributed.get_world_size(), strict=True))


def _point(recent: list[dict[str, Tensor]], step: int, recipe: Recipe) -> Point:
    means = torch.stack([torch.stack(list(terms.values())) for terms in recent]).mean(0)
    terms = {f"loss/{name}": mean for name, mean in zip(recent[0], means.tolist(), strict=True)}
    if bad := [name for name, mean in terms.items() if not math.isfinite(mean)]:
        raise UserError(
            f"Training diverged: {', '.join(bad)} became NaN or infinite by step {step}. The "
            f"features are finite, so lower train.lr (it is {recipe.config.lr:g})."
        )
    return {"step": step, "loss": sum(terms.values()), "lr": recipe.learning_rate(step - 1)} | terms


def _advance(state: Progress, point: Point, training: Training, trainer: Trainer) -> None:
    step, steps = int(point["step"]), training.config.steps
    if training.validate and step * VALIDATIONS // steps > state.step * VALIDATIONS // steps:
        point["validation_mAP"] = score = training.validate(model := trainer.result())
        if score >= state.best_score:
            state.best, state.best_score = _weights(model), score
    state.step = step
    state.curves.append(point)
    if training.report:
        training.report(state.curves)


def _weights(model: nn.Module) -> dict[str, Tensor]:
    return {name: value.cpu().clone() for name, value in model.state_dict().items()}
