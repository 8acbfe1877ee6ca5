"""Scores a finished run again without its decoder: the encoder's own proposals, suppressed alike.

python benchmarks/own_proposals.py NAME[/EXPERIMENT[/MEMBER]]...
"""

import sys
from pathlib import Path

from torch import nn

import agt
from agt.pipeline.files import read_json
from agt.pipeline.settings.config import Config
from agt.train.checkpoint import load_checkpoint
from agt.train.data.features import open_videos
from agt.train.detect import load_detector
from agt.workflow.planning.data import DataPlan
from agt.workflow.planning.runs import Run

for name in sys.argv[1:]:
    run, folder = Run.named(name), Path("results", name)
    settings = Config(run.data).settings(run.experiment, run.member)
    data = DataPlan.load(run, settings)
    detector = load_detector(load_checkpoint(folder / "model.pt"), "cpu")
    for member in detector.model.members:
        member.decoder = nn.ModuleList()
    shards = data.features.shards(data.dataset.split("test"))["videos"]
    found = detector.detect_all(open_videos(shards), quiet=True).candidates
    alone = agt.score(run.data, found, settings=settings.plain()).attrs["average_mAP"]
    whole = read_json(folder / "map.json")["average_mAP"]
    print(f"{name}: proposals {100 * alone:.1f}, decoder {100 * whole:.1f}", flush=True)
