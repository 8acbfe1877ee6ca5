"""The stages that run a trained model: package and detect."""

import logging
import math
from dataclasses import replace
from pathlib import Path

from agt.eval.metrics.threshold import best_threshold
from agt.pipeline.files import read_json
from agt.pipeline.results.found import Found
from agt.pipeline.snapshots import read_labels, read_settings, read_shards
from agt.train.backbone_files import packed
from agt.train.checkpoint import load_checkpoint
from agt.train.data.features import open_videos
from agt.train.detect import load_detector
from agt.train.events.grammar import learn_grammar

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
    """Add what `agt predict` needs to the weights: the settings, and how to make events."""
    given = read_json(settings) | {"training_crops": read_json(shards)["crops"]}
    checkpoint = replace(load_checkpoint(weights), settings=given)
    videos = open_videos(read_shards(shards))
    own, held_out = read_labels(labels), read_labels(validation)
    known = held_out if held_out.videos else own
    names = known.videos[:: math.ceil(len(known.videos) / THRESHOLD_VIDEOS)]
    found = load_detector(checkpoint, device).detect_all({name: videos[name] for name in names})
    truth = known.table[known.table["video"].isin(names)]
    threshold, grammar = best_threshold(found.candidates, truth, labelled=known.labelled), None
    log.info("The best threshold for candidates is %.3f.", threshold)
    if checkpoint.config.background:
        durations = {name: videos[name].info.duration for name in own.videos}
        grammar = learn_grammar(own.table, durations, own.labelled, checkpoint.config.labels)
        log.info("%s", grammar.described(checkpoint.config.labels))
    files = packed(checkpoint, read_settings(settings).features)
    replace(checkpoint, threshold=threshold, grammar=grammar, backbone_files=files).save(model)


def detect(model: Path, shards: Path, csv: Path, found: Path, details: Path, device: str) -> None:
    checkpoint, videos = load_checkpoint(model), open_videos(read_shards(shards))
    detector = load_detector(checkpoint, device)
    graphs = {name: detector.query_graph(videos[name]) for name in list(videos)[:GRAPH_VIDEOS]}
    rule = {"threshold": checkpoint.threshold, "decoded": bool(checkpoint.grammar)}
    Found(
        *detector.detect_all(videos),
        {name: video.info.duration for name, video in videos.items()},
        checkpoint.config.labels,
        [rule | {"videos": graphs}],
    ).save(csv, found, details)
