"""Extracting videos on all cores: decoding, flow and the networks overlap in constant memory."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np

from agt.extract.chunks import sections
from agt.extract.video.flow import optical_flow
from agt.extract.video.sampling import Sample, sampled
from agt.pipeline.errors import UserError
from agt.pipeline.features.recipe import CHUNK, HOP, FeatureRecipe
from agt.pipeline.features.shards import writing_shard
from agt.pipeline.media.containers import VideoFile

T = TypeVar("T")


class Network(Protocol):
    recipe: FeatureRecipe
    context: range  # the frames that a row depends on, counted from its chunk's first
    section_rows: int

    def rows(self, frames: list[np.ndarray]) -> np.ndarray: ...


@dataclass(frozen=True)
class Task:
    video: VideoFile
    shards: dict[str, Path]  # for each stream that is still to be made


class Extractor:
    """A thread for each open video decodes it, and hands flow and sections to the workers.

    Any thread that computes holds one of `cores` permits, so that no more than that many run.
    """

    def __init__(self, networks: dict[str, Network], cores: int) -> None:
        self.networks, self.cores = networks, cores
        self.permits = threading.Semaphore(cores)
        self.room = threading.Semaphore(cores + 1)  # sections decoded and not yet finished
        self.workers = ThreadPoolExecutor(cores)
        self.stopping = False

    def run(
        self, tasks: list[Task], advance: Callable[[float], object], done: Callable[[Task], object]
    ) -> list[str]:
        """Write the shards, reporting seconds and tasks done. Return a message for each failure."""
        open_videos = min(self.cores, len(tasks))
        readers = ThreadPoolExecutor(open_videos)

        def attempt(task: Task) -> str | None:
            try:
                self._extract(task, self.cores // open_videos, advance)
            except UserError as error:
                return f"{task.video.path}: {error}"
            done(task)
            return None

        try:
            return [failure for failure in readers.map(attempt, tasks) if failure]
        finally:
            self.stopping = True
            readers.shutdown(cancel_futures=True)
            self.workers.shutdown(cancel_futures=True)

    def _extract(self, task: Task, threads: int, advance: Callable[[float], object]) -> None:
        networks = [self.networks[stream] for stream in task.shards]
        recipe = networks[-1].recipe  # flow's, if it is wanted: it samples all that RGB's does
        with sampled(task.video, recipe, threads) as sampler, ExitStack() as stack:
            spans = HOP / sampler.rate, CHUNK / sampler.rate
            shards = [
                stack.enter_context(writing_shard(path, task.video.name, *spans))
                for path in task.shards.values()
            ]
            running: deque[tuple[int, Future[np.ndarray]]] = deque()

            def write(everything: bool) -> None:
                while running and (everything or running[0][1].done()):
                    stream, future = running.popleft()
                    shards[stream].add(future.result())
                    advance(len(future.result()) * spans[0] / len(shards))

            frames = self._frames(sampler, networks)
            cuts = sections(frames, networks[0].context, networks[0].section_rows)
            for section in self._permitted(cuts):
                for stream, network in enumerate(networks):
                    self.room.acquire()
                    future = self.workers.submit(self._rows, network, [f[stream] for f in section])
                    future.add_done_callback(lambda _: self.room.release())
                    running.append((stream, future))
                write(everything=False)
            write(everything=True)
            for shard, network in zip(shards, networks, strict=True):
                shard.finish(sampler.duration, network.recipe.plain())

    def _frames(self, samples: Iterable[Sample], networks: list[Network]) -> Iterator[list[Any]]:
        """For each sample, what each stream takes: the picture, or its flow as a future."""
        for sample, after in pairwise(chain(samples, [None])):
            assert sample is not None
            second = sample.partner(after)
            yield [
                self.workers.submit(self._computed, optical_flow, sample.picture, second, method)
                if (method := network.recipe.flow)
                else sample.picture
                for network in networks
            ]

    def _rows(self, network: Network, frames: list[Any]) -> np.ndarray:
        # Workers take work in order, so every one of these futures has already been started.
        ready = [frame.result() if isinstance(frame, Future) else frame for frame in frames]
        return self._computed(network.rows, ready)

    def _permitted(self, items: Iterator[T]) -> Iterator[T]:
        while (item := self._computed(next, items, None)) is not None:
            yield item

    def _computed(self, function: Callable[..., T], *arguments: Any) -> T:
        with self.permits:
            if self.stopping:
                raise InterruptedError
            return function(*arguments)
