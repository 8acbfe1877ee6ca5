"""Running a backbone through torch, in batches: the path for a GPU."""

import copy
import threading
from contextlib import nullcontext
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from agt.extract.backbones.inputs import rgb_scaling
from agt.extract.backbones.load import load_backbone, pooled_rows
from agt.extract.chunks import clip_frames, section_length
from agt.extract.runtimes.layers import fold_norms, last_layer
from agt.extract.runtimes.unroll import Unrolled
from agt.extract.video.flow import flow_input
from agt.pipeline.features.backbones import CHUNK, HOP
from agt.pipeline.features.recipe import FeatureRecipe

BATCH_SECONDS = 20  # a batch's cost on one core, which stands for the memory that it needs


class TorchNetwork:
    def __init__(
        self, recipe: FeatureRecipe, device: torch.device | str, bfloat16: bool = False
    ) -> None:
        self.recipe, self.device, entry = recipe, torch.device(device), recipe.entry
        network, self.context = load_backbone(recipe), range(entry.chunk)
        rows = min(64, int(BATCH_SECONDS / entry.seconds * (entry.size / recipe.size) ** 2))
        self.section_rows = max(1, rows // entry.rows) * entry.rows
        if entry.i3d:
            network = fold_norms(network).to(memory_format=torch.channels_last_3d)
            last = last_layer(network, recipe.size)
            self.spacing = last.spacing
            needed = Unrolled(last, recipe.continuous).frames
            self.context = range(needed.start // CHUNK * CHUNK, needed.stop)
            self.section_rows = 64 if recipe.continuous else 16
        # An I3D can be in bfloat16 throughout. A transformer needs its norms and sums in float32.
        self.dtype = torch.bfloat16 if bfloat16 and entry.i3d else torch.float32
        self.products = torch.bfloat16 if bfloat16 and not entry.i3d else None
        self.network = network.to(self.device, self.dtype)
        self.scaling = torch.from_numpy(np.stack(rgb_scaling(recipe))).to(self.device)
        self.busy: Any = nullcontext() if self.device.type == "cpu" else threading.Lock()
        torch.set_num_threads(1)
        torch.backends.cudnn.allow_tf32 = False  # float32 means the same here as on a CPU

    def narrowed(self, products: torch.dtype) -> Self:
        """The same network, on the same weights, with its products in another type."""
        other = copy.copy(self)
        other.products = products
        return other

    @torch.inference_mode()
    def rows(self, frames: list[np.ndarray]) -> np.ndarray:
        """Features (rows, width) for frames that cover each row's context."""
        count = section_length(len(frames), self.context)
        # Pictures cross as bytes, and each frame crosses once however many chunks it is in.
        stacked = np.stack(frames)
        if self.recipe.flow_input:
            stacked = flow_input(stacked, self.recipe.flow_input)
        clip = torch.from_numpy(stacked)
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)  # for this thread, or pinning would use card 0
            clip = clip.pin_memory()
        narrow = torch.autocast(self.device.type, self.products) if self.products else nullcontext()
        with self.busy, narrow:  # while one caller computes, the others prepare
            clip = clip.to(self.device, non_blocking=self.device.type == "cuda")
            if self.recipe.stream == "rgb":
                clip = clip * self.scaling[0] + self.scaling[1]
            run = self._continuous if self.recipe.continuous else self._chunked
            return run(clip.to(self.dtype))[:count].cpu().numpy()

    def _chunked(self, clip: Tensor) -> Tensor:
        entry = self.recipe.entry
        chunks = clip[torch.from_numpy(clip_frames(len(clip), entry))].permute(0, 4, 1, 2, 3)
        return pooled_rows(self.network(chunks), entry.rows)

    def _continuous(self, clip: Tensor) -> Tensor:
        """A network whose outputs are further apart than rows are is run from each offset."""
        phases = max(1, self.spacing // HOP)
        length = -(-len(clip) // CHUNK) * CHUNK
        index = torch.arange(length) + HOP * torch.arange(phases)[:, None]
        clips = clip[index.clamp(max=len(clip) - 1)].permute(0, 4, 1, 2, 3)
        outputs = self.network(clips).mean((3, 4), dtype=torch.float32)
        inside = outputs[..., -self.context.start // self.spacing :]
        spans = inside.unfold(2, CHUNK // self.spacing, max(1, HOP // self.spacing)).mean(3)
        return spans.permute(2, 0, 1).flatten(0, 1)
