"""Running any backbone but an I3D on the CPU, through OpenVINO, one core for each caller."""

import threading

import numpy as np
import openvino as ov

from agt.extract.backbones.inputs import network_input
from agt.extract.chunks import clip_frames, section_length
from agt.extract.runtimes.openvino.cpu import CALLING, compiled
from agt.extract.runtimes.openvino.preparation import NotConvertible, converted
from agt.pipeline.features.recipe import FeatureRecipe


class ClipNetwork:
    def __init__(self, recipe: FeatureRecipe, cores: int, bfloat16: bool = False) -> None:
        self.recipe, self.context = recipe, range(recipe.entry.chunk)
        self.section_rows = 16
        model = ov.Core().read_model(converted(recipe))
        try:
            self.graph = compiled(model, cores, bfloat16)
        except RuntimeError as error:  # it has no kernel for some operation on this processor
            raise NotConvertible.of(error) from None
        self.batch, *self.shape = self.graph.input().shape
        self.local = threading.local()

    def rows(self, frames: list[np.ndarray]) -> np.ndarray:
        """Features (rows, width) for frames that cover each row's context."""
        clips, rows = clip_frames(len(frames), self.recipe.entry), []
        for first in range(0, len(clips), self.batch):
            # The graph's batch is fixed, so a short one is filled with repeats.
            batch = np.resize(clips[first : first + self.batch], self.batch * clips.shape[1])
            given = network_input([frames[number] for number in batch], self.recipe)
            rows.append(self._run(given.reshape(self.batch, *self.shape)))
        return np.concatenate(rows)[: section_length(len(frames), self.context)]

    def _run(self, clips: np.ndarray) -> np.ndarray:
        with CALLING:
            if not hasattr(self.local, "request"):
                self.local.request = self.graph.create_infer_request()
            request = self.local.request
            request.set_input_tensor(ov.Tensor(clips, shared_memory=True))
            request.start_async()
        request.wait()
        with CALLING:
            return request.get_output_tensor().data.copy()
