"""The stages that run a trained model: package and detect."""

import logging
import math
from dataclasses import replace
from pathlib import Path

from agt.eval.metrics.threshold import best_threshold
from agt.pipeline.detections import is_event
from agt.pipeline.files import read_json
from agt.pipeline.results.found import Found
from agt.pipeline.snapshots import read_labels, read_settings, read_shards
from agt.train.backbone_files import packed
from agt.train.checkpoint import load_checkpoint
from agt.train.data.features import open_videos
from agt.train.detect import load_detector

THRESHOLD_VIDEOS = 100
GRAPH_VIDEOS = 250

log = logging.getLogger("agt")


def package(
    settings: Path,
    weights: Path,
    shards: Path,
    labels: Path,
    validation: Path,
    model: Path,
    device: str,
) -> None:
    """Add what `agt predict` needs to the weights: the settings, and a threshold for events."""
    given = read_json(settings) | {"training_crops": read_json(shards)["crops"]}
    checkpoint = replace(load_checkpoint(weights), settings=given)
    split, known = "validation", read_labels(validation)
    if not known.videos:
        split, known = "train", read_labels(labels)
    names, paths = (
        known.videos[:: math.ceil(len(known.videos) / THRESHOLD_VIDEOS)],
        read_shards(shards),
    )
    found = load_detector(checkpoint, device).detect_all(open_videos({n: paths[n] for n in names}))
    truth = known.table[known.table["video"].isin(names)]
    threshold = best_threshold(found, truth, labelled=known.labelled)
    log.info("Events are detections that score %.3f or more, by the %s split.", threshold, split)
    files = packed(checkpoint, read_settings(settings).features)
    replace(checkpoint, threshold=threshold, backbone_files=files).save(model)


def detect(model: Path, shards: Path, csv: Path, found: Path, details: Path, device: str) -> None:
    checkpoint, videos = load_checkpoint(model), open_videos(read_shards(shards))
    detector = load_detector(checkpoint, device)
    table = detector.detect_all(videos)
    graphs = {name: detector.query_graph(videos[name]) for name in list(videos)[:GRAPH_VIDEOS]}
    Found(
        table.assign(event=is_event(table, checkpoint.threshold)),
        {name: video.info.duration for name, video in videos.items()},
        checkpoint.config.labels,
        [{"threshold": checkpoint.threshold, "videos": graphs}],
    ).save(csv, found, details)
