"""Scores a finished run again without its decoder: the encoder's own proposals, suppressed alike.

python benchmarks/own_proposals.py NAME[/EXPERIMENT[/MEMBER]]...
"""

import sys

from torch import nn

import agt
from agt.pipeline.files import read_json
from agt.train.checkpoint import load_checkpoint
from agt.train.data.features import open_videos
from agt.train.detect import load_detector
from agt.workflow.tickets import Run

for run in map(Run, sys.argv[1:]):
    detector = load_detector(load_checkpoint(run.folder / "model.pt"), "cpu")
    for member in detector.model.members:
        member.decoder = nn.ModuleList()
    found = detector.detect_all(open_videos(read_json(run.ticket("detect"))["test"]), quiet=True)
    settings = read_json(run.ticket("score"))["settings"]
    alone = agt.score(run.data, found, settings=settings).attrs["average_mAP"]
    whole = read_json(run.folder / "map.json")["average_mAP"]
    print(f"{run.name}: proposals {100 * alone:.1f}, decoder {100 * whole:.1f}", flush=True)
