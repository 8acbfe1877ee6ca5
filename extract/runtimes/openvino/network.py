"""Running an I3D on the CPU, through OpenVINO, one core for each caller."""

import threading
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
import openvino as ov

from agt.extract.backbones.inputs import network_input
from agt.extract.runtimes.openvino.cpu import CALLING, compiled
from agt.extract.runtimes.openvino.preparation import converted
from agt.pipeline.features.backbones import HOP
from agt.pipeline.features.recipe import FeatureRecipe

_in_use: WeakValueDictionary[tuple[Path, int, bool], _Graph] = WeakValueDictionary()


class CpuNetwork:
    """Streams with the same graph share it, and its buffers, which halves the memory."""

    def __init__(self, recipe: FeatureRecipe, cores: int, bfloat16: bool = False) -> None:
        self.recipe = recipe
        key = converted(recipe), cores, bfloat16
        self.graph = _in_use[key] = _in_use.get(key) or _Graph(*key, recipe.continuous)
        self.context = self.graph.context
        # A section starts by filling the kept values, so it should be long beside its context.
        self.section_rows = 96 if recipe.continuous else 16

    def rows(self, frames: list[np.ndarray]) -> np.ndarray:
        """Features (rows, width) for frames that cover each row's context."""
        stepper, rows = self.graph.own_stepper(), []
        for stop in range(HOP, len(frames) + 1, HOP):
            newest = network_input(frames[stop - HOP : stop], self.recipe)
            if stop < len(self.context):
                stepper.advance(stepper.warm_up, newest)
            else:
                rows.append(stepper.row(newest))
        return np.stack(rows)


class _Graph:
    def __init__(self, path: Path, cores: int, bfloat16: bool, continuous: bool) -> None:
        model = ov.Core().read_model(path)
        first, stop = (model.get_rt_info([end]).astype(int) for end in ("first", "stop"))
        self.context = range(first - (first - stop) % HOP, stop)
        self.step = self.warm_up = compiled(model, cores, bfloat16)
        if not continuous:  # only the first layer is kept, and that is a tenth of the work
            first_layer = ov.Model(model.get_results()[1:], model.get_parameters())
            self.warm_up = compiled(first_layer, cores, bfloat16)
        self.local = threading.local()

    def own_stepper(self) -> _Stepper:
        if not hasattr(self.local, "stepper"):
            with CALLING:
                self.local.stepper = _Stepper(self.step, self.warm_up)
        return self.local.stepper


class _Stepper:
    """One thread's requests, and the ring buffers in which values pass from step to step."""

    def __init__(self, step: ov.CompiledModel, warm_up: ov.CompiledModel) -> None:
        self.step = step.create_infer_request()
        self.warm_up = self.step if warm_up is step else warm_up.create_infer_request()
        self.kept = []
        self.rings: dict[str, list[ov.Tensor]] = {}
        for port in step.inputs[1:]:
            _, slot, age = port.any_name.split(":")
            ring = self.rings.setdefault(f"keep:{slot}", [])
            while len(ring) <= int(age):
                ring.append(ov.Tensor(np.zeros(port.shape, port.element_type.to_dtype())))
            self.kept.append((port.any_name, ring, int(age)))

    def advance(self, request: ov.InferRequest, frames: np.ndarray) -> None:
        with CALLING:
            for name, ring in self.rings.items():
                ring.insert(0, ring.pop())
                request.set_tensor(name, ring[0])
            for name, ring, age in self.kept:
                request.set_tensor(name, ring[age])
            request.set_tensor("frames", ov.Tensor(frames, shared_memory=True))
            request.start_async()
        request.wait()

    def row(self, frames: np.ndarray) -> np.ndarray:
        self.advance(self.step, frames)
        with CALLING:
            return self.step.get_tensor("row").data.copy()
