"""Measuring, on a few chunks, the range that int8 has to cover in each layer."""

from collections import defaultdict
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any

import numpy as np
import torch
from torch import fx

from agt.extract.backbones.inputs import network_input
from agt.extract.backbones.load import load_backbone
from agt.extract.chunks import sections
from agt.extract.runtimes.layers import fold_norms
from agt.extract.video.flow import optical_flow
from agt.extract.video.sampling import sampled
from agt.pipeline.errors import UserError, listing
from agt.pipeline.features.backbones import CHUNK
from agt.pipeline.features.recipe import FeatureRecipe
from agt.pipeline.media.containers import VideoFile
from agt.pipeline.progress import progress

CHUNKS = 12
SEARCHED_ROWS = 240  # of each video


class _Peaks(fx.Interpreter):
    def __init__(self, network: fx.GraphModule) -> None:
        super().__init__(network)
        self.peaks: dict[str, list[float]] = defaultdict(list)

    def run_node(self, node: fx.Node) -> Any:
        value = super().run_node(node)
        if node.op == "call_module" and isinstance(self.submodules[node.target], torch.nn.ReLU):
            self.peaks[node.name].append(float(value.max()))
        return value


def calibrate(recipe: FeatureRecipe, videos: list[VideoFile], cores: int) -> dict[str, float]:
    """The largest output of each ReLU, by name."""
    torch.set_num_threads(cores)
    measuring = _Peaks(fold_norms(load_backbone(recipe)))
    for video in progress("calibrate int8", len(videos), "videos", items=videos):
        with suppress(UserError), torch.inference_mode():  # extraction names unreadable videos
            for chunk in _chunks(video, recipe, max(1, CHUNKS // len(videos))):
                measuring.run(torch.from_numpy(chunk).permute(3, 0, 1, 2)[None])
    if not measuring.peaks:
        raise UserError(
            f"int8 is calibrated on {listing(v.path for v in videos)}; none can be read."
        )
    return {name: float(f"{max(*peaks, 1e-3):.4g}") for name, peaks in measuring.peaks.items()}


def _chunks(video: VideoFile, recipe: FeatureRecipe, count: int) -> list[np.ndarray]:
    """Chunks from the liveliest to the stillest: a range measured on still ones is too small."""
    with sampled(video, recipe) as sampler:
        spans = list(islice(sections(sampler, range(CHUNK + 1), 1), SEARCHED_ROWS))
    spans.sort(key=lambda span: -np.abs(span[0].picture.astype(np.int16) - span[-1].picture).sum())
    chunks = []
    for place in np.unique((np.linspace(0, 1, count) ** 3 * (len(spans) - 1)).astype(int)):
        frames = [
            optical_flow(sample.picture, sample.partner(after), recipe.flow)
            if recipe.flow
            else sample.picture
            for sample, after in pairwise(spans[place])
        ]
        chunks.append(network_input(frames, recipe))
    return chunks
