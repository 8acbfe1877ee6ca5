"""The extraction stage: bring stores of shards up to date with a list of videos."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import product

from agt.extract.extractor import Extractor, Network, Request
from agt.extract.runtimes.choice import network_for
from agt.extract.runtimes.openvino.preparation import calibrated
from agt.extract.verify import verification
from agt.pipeline.errors import UserError
from agt.pipeline.features.fingerprints import Fingerprint
from agt.pipeline.features.recipe import FeatureRecipe
from agt.pipeline.features.shards import ShardWriter, writing_shard
from agt.pipeline.features.store import ShardStore
from agt.pipeline.media.containers import VideoFile, read_header
from agt.pipeline.progress import advance, progress

log = logging.getLogger("agt")


class UnreadableVideos(UserError):
    """Raised once every other video has its shards."""


def extract_videos(
    videos: Mapping[VideoFile, Fingerprint],
    sources: Mapping[ShardStore, FeatureRecipe],
    cores: int,
    device: str,
    calibrate_on: Sequence[VideoFile] = (),
    done: Callable[[VideoFile], object] = lambda video: None,
) -> None:
    """Give each video a shard in each store. Unreadable videos are named at the end.

    `done` is called, in any thread, whenever a video has been given its last new shard.
    """

    @cache
    def network(store: ShardStore) -> Network:
        recipe = calibrated(sources[store], store, list(calibrate_on), cores)
        return network_for(recipe, cores, device)

    def missing() -> list[tuple[VideoFile, ShardStore]]:
        return [(v, store) for v, store in product(videos, sources) if not store.find(videos[v])]

    @contextmanager
    def new_shard(video: VideoFile, store: ShardStore, *spans: float) -> Iterator[ShardWriter]:
        shard = store.new_shard(video.name, videos[video])
        with writing_shard(shard, video.name, *spans) as writer:
            yield writer
        store.record(videos[video], shard)
        if all(one.find(videos[video]) for one in sources):
            done(video)

    checks = []
    for video, store in missing():
        for shard in store.candidates(videos[video]):
            with suppress(UserError):  # a damaged shard is made again
                keep = partial(store.record, videos[video], shard)
                checks.append(verification(video, network(store), shard, keep))
    _run("check stored features", checks, cores)  # an unreadable video is named below
    wanted = missing()
    count = len({video for video, _ in wanted})
    log.info("Videos whose features still hold: %d. To extract: %d.", len(videos) - count, count)
    for store in sources:
        store.make_way(store.new_shard(v.name, videos[v]) for v, its in wanted if its is store)
    requests = [Request(v, network(store), partial(new_shard, v, store)) for v, store in wanted]
    if failures := _run("extract", requests, cores):
        raise UnreadableVideos(
            f"{len(failures)} of {len(videos)} videos could not be read; the others are done.\n"
            + "\n".join(failures)
        )


def _run(what: str, requests: list[Request], cores: int) -> list[str]:
    if not requests:
        return []
    files = {request.video.path: request.video for request in requests}
    with progress(what, sum(map(_expected_seconds, files.values())), "s of video") as bar:
        return Extractor(cores).run(requests, partial(advance, bar))


def _expected_seconds(video: VideoFile) -> float:
    with suppress(UserError):  # extraction reports it
        return read_header(video.path).at(video.fps).duration or 0.0
    return 0.0
