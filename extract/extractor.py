"""Extracting videos on all cores: decoding, flow and the networks overlap in constant memory."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from agt.extract.chunks import Cutter
from agt.extract.video.decode import decoded
from agt.extract.video.flow import optical_flow
from agt.extract.video.sampling import SKIPPED, Sample, SampledVideo
from agt.pipeline.errors import UserError
from agt.pipeline.features.backbones import HOP
from agt.pipeline.features.recipe import FeatureRecipe
from agt.pipeline.media.containers import VideoFile


class Network(Protocol):
    recipe: FeatureRecipe
    context: range  # the frames that a row depends on, counted from its chunk's first
    section_rows: int

    def rows(self, frames: list[np.ndarray]) -> np.ndarray: ...


class Sink(Protocol):
    """Where rows go, in order: a new shard, or a comparison with an old one."""

    def add(self, features: np.ndarray) -> None: ...

    def finish(self, duration: float, recipe: dict[str, Any]) -> None: ...


@dataclass(frozen=True)
class Request:
    """One network's rows for one video: all of them, or `only` those of some whole clips."""

    video: VideoFile
    network: Network
    sink: Callable[[float, float], AbstractContextManager[Sink]]  # given the stride and window
    only: frozenset[int] | None = None


class Extractor:
    """A thread for each open file decodes it, and hands flow and sections to the workers.

    Any thread that computes holds one of `cores` permits, so that no more than that many run.
    """

    def __init__(self, cores: int) -> None:
        self.cores = cores
        self.permits = threading.Semaphore(cores)
        self.room = threading.Semaphore(cores + 1)  # sections decoded and not yet finished
        self.workers = ThreadPoolExecutor(cores)
        self.stopping = False

    def run(self, requests: list[Request], advance: Callable[[float], object]) -> list[str]:
        """Decode each file once, reporting seconds done. Return a message for each that failed."""
        files = defaultdict(list)
        for request in requests:
            files[request.video.path, request.video.fps].append(request)
        open_files = min(self.cores, len(files))
        readers = ThreadPoolExecutor(open_files)

        def attempt(own: list[Request]) -> str | None:
            try:
                self._extract(own, self.cores // open_files, advance)
            except UserError as error:
                return f"{own[0].video.path}: {error}"
            return None

        try:
            return [failure for failure in readers.map(attempt, files.values()) if failure]
        finally:
            self.stopping = True
            readers.shutdown(cancel_futures=True)
            self.workers.shutdown(cancel_futures=True)

    def _extract(
        self, requests: list[Request], threads: int, advance: Callable[[float], object]
    ) -> None:
        with decoded(requests[0].video, threads) as decoder, ExitStack() as stack:
            video = SampledVideo(decoder)
            feeds = [_Feed(request, video, stack) for request in requests]
            running: deque[tuple[_Feed, Future[np.ndarray]]] = deque()
            reported = 0.0

            def write(everything: bool) -> None:
                nonlocal reported
                while running and (everything or running[0][1].done()):
                    feed, future = running.popleft()
                    feed.sink.add(future.result())
                advance(video.duration - reported)
                reported = video.duration

            for feed, section in self._permitted(self._sections(video, feeds)):
                self.room.acquire()
                future = self.workers.submit(self._rows, feed.network, section)
                future.add_done_callback(lambda _: self.room.release())
                running.append((feed, future))
                write(everything=False)
            write(everything=True)
            for feed in feeds:
                feed.sink.finish(video.duration, feed.network.recipe.plain())

    def _sections(self, video: SampledVideo, feeds: list[_Feed]) -> Iterator[tuple[_Feed, list]]:
        for sampler, sample, after in video.pairs():
            for feed in feeds:
                if feed.sampler is sampler:
                    frame = self._frame(sample, after, feed.network.recipe)
                    yield from feed.wanted(feed.cutter.add(frame))
        for feed in feeds:
            yield from feed.wanted(feed.cutter.finish())

    def _frame(self, sample: Sample, after: Sample | None, recipe: FeatureRecipe) -> Any:
        """What a network takes from a sample: the picture, or its flow as a future."""
        if not (recipe.flow and recipe.flow_input) or sample is SKIPPED or after is SKIPPED:
            return sample.picture
        flow = partial(optical_flow, method=recipe.flow, change=recipe.flow_input.change)
        return self.workers.submit(self._computed, flow, sample.picture, sample.partner(after))

    def _rows(self, network: Network, frames: list[Any]) -> np.ndarray:
        # Workers take work in order, so every one of these futures has already been started.
        ready = [frame.result() if isinstance(frame, Future) else frame for frame in frames]
        return self._computed(network.rows, ready)

    def _permitted[T](self, items: Iterator[T]) -> Iterator[T]:
        while (item := self._computed(next, items, None)) is not None:
            yield item

    def _computed[T](self, function: Callable[..., T], *arguments: Any) -> T:
        with self.permits:
            if self.stopping:
                raise InterruptedError
            return function(*arguments)


class _Feed:
    """A request, while its file is open."""

    def __init__(self, request: Request, video: SampledVideo, stack: ExitStack) -> None:
        self.network, self.only = request.network, request.only
        recipe, context = self.network.recipe, self.network.context
        reach = range(context.start, context.stop + 1)  # flow needs the sample after the last
        samples = self.only and frozenset(HOP * row + at for row in self.only for at in reach)
        self.sampler = video.sampler(recipe, request.video.crop, samples)
        rows = recipe.entry.rows if self.only else self.network.section_rows
        self.cutter: Cutter[Any] = Cutter(context, rows, recipe.entry.chunk)
        spans = HOP / self.sampler.rate, recipe.entry.chunk / self.sampler.rate
        self.sink = stack.enter_context(request.sink(*spans))
        self.sections = 0

    def wanted(self, sections: Iterator[list]) -> Iterator[tuple[_Feed, list]]:
        for section in sections:
            if not self.only or self.sections * self.cutter.rows in self.only:
                yield self, section
            self.sections += 1
