"""Telling whether a shard that other code made is what this code would make.

The whole video is decoded, so that its length and clock are compared, but only its first, middle
and last rows go through the network.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from agt.extract.chunks import sections
from agt.extract.extractor import Network
from agt.extract.video.sampling import network_frame, sampled
from agt.pipeline.errors import UserError
from agt.pipeline.features.recipe import CHUNK, HOP
from agt.pipeline.features.shards import read_info, read_rows
from agt.pipeline.media.containers import VideoFile

# By how much of its length a row may differ. Processors round differently, which in float32 is
# far below this. In narrower arithmetic it is not, and the bar there is a cosine of 0.9999.
TOLERANCE = {"float32": 1e-3, "int8": 0.014, "bfloat16": 0.014}


def unchanged(video: VideoFile, candidates: Mapping[Path, Network], threads: int = 1) -> list[Path]:
    """Those of the video's shards whose values their networks would give again."""
    infos = {}
    for shard in candidates:
        with suppress(UserError):  # a damaged shard is made again
            infos[shard] = read_info(shard)
    if not infos:
        return []
    rows = {row for info in infos.values() for row in (0, info.rows // 2, info.rows - 1)}
    networks = list(dict.fromkeys(candidates.values()))
    context = networks[0].context
    # Flow also needs the sample after the last.
    needed = {HOP * row + at for row in rows for at in range(context.start, context.stop + 1)}
    with sampled(video, networks[-1].recipe, threads, needed) as sampler:
        spans = sections(pairwise(chain(sampler, [None])), context, 1)
        probes = {row: span for row, span in enumerate(spans) if (count := row + 1) and row in rows}
    timing = sampler.duration, HOP / sampler.rate, CHUNK / sampler.rate
    values = {
        network: {
            row: network.rows([network_frame(*pair, network.recipe.flow) for pair in span])[0]
            for row, span in probes.items()
        }
        for network in networks
    }
    same = []
    for shard, info in infos.items():
        recipe = candidates[shard].recipe
        stored = info.duration, info.stride, info.window
        with suppress(UserError):
            if (
                (info.rows, info.recipe.get("calibration")) == (count, recipe.calibration)
                and all(map(math.isclose, stored, timing))
                and all(
                    _close(read_rows(shard, row, row + 1)[0], value, TOLERANCE[recipe.precision])
                    for row, value in values[candidates[shard]].items()
                )
            ):
                same.append(shard)
    return same


def _close(stored: np.ndarray, computed: np.ndarray, tolerance: float) -> bool:
    return stored.shape == computed.shape and bool(
        np.linalg.norm(stored - computed) <= tolerance * np.linalg.norm(stored)
    )
